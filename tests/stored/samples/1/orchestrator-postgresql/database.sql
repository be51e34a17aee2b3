SELECT pg_catalog.set_config('search_path', '', false);
CREATE SCHEMA transload_states;
CREATE TABLE transload_states.activities (
    name text NOT NULL COLLATE pg_catalog."C",
    created_at bigint NOT NULL
);
CREATE TABLE transload_states.activity_references (
    activity text NOT NULL COLLATE pg_catalog."C",
    summary text NOT NULL COLLATE pg_catalog."C",
    input text NOT NULL COLLATE pg_catalog."C",
    output text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE transload_states.central_stores (
    folded text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    kind text NOT NULL COLLATE pg_catalog."C",
    health_check bigint NOT NULL,
    health_check_delay bigint,
    updated_at bigint NOT NULL,
    sealed_config bytea NOT NULL
);
CREATE TABLE transload_states.central_stores_version (
    token text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE transload_states.children (
    execution bigint NOT NULL,
    parent bigint NOT NULL,
    depth bigint NOT NULL,
    thread text COLLATE pg_catalog."C"
);
CREATE TABLE transload_states.definitions (
    id bigint NOT NULL,
    text text NOT NULL COLLATE pg_catalog."C",
    created_at bigint DEFAULT 0 NOT NULL
);
ALTER TABLE transload_states.definitions ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME transload_states.definitions_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE transload_states.deleted_activities (
    name text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE transload_states.discarded (
    execution bigint NOT NULL
);
CREATE TABLE transload_states.ended_counts (
    machine text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    total bigint NOT NULL
);
CREATE TABLE transload_states.endings (
    execution bigint NOT NULL,
    status text NOT NULL COLLATE pg_catalog."C",
    stopped_at bigint NOT NULL,
    error text COLLATE pg_catalog."C",
    cause text COLLATE pg_catalog."C",
    output text COLLATE pg_catalog."C"
);
CREATE TABLE transload_states.executions (
    id bigint NOT NULL,
    machine text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    unique_id text NOT NULL COLLATE pg_catalog."C",
    definition bigint NOT NULL,
    role_arn text NOT NULL COLLATE pg_catalog."C",
    started_at bigint NOT NULL,
    input text NOT NULL COLLATE pg_catalog."C"
);
ALTER TABLE transload_states.executions ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME transload_states.executions_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE transload_states.frames (
    execution bigint NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE transload_states.history (
    execution bigint NOT NULL,
    id bigint NOT NULL,
    previous_id bigint NOT NULL,
    "time" bigint NOT NULL,
    kind text NOT NULL COLLATE pg_catalog."C",
    details text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE transload_states.last_writer (
    id bigint NOT NULL,
    drawn bigint NOT NULL
);
CREATE TABLE transload_states.machines (
    name text NOT NULL COLLATE pg_catalog."C",
    definition bigint NOT NULL,
    role_arn text NOT NULL COLLATE pg_catalog."C",
    created_at bigint NOT NULL,
    deleting bigint DEFAULT 0 NOT NULL,
    file text COLLATE pg_catalog."C"
);
CREATE TABLE transload_states.migrations (
    version bigint NOT NULL
);
CREATE TABLE transload_states.notes (
    execution bigint NOT NULL,
    task_key text NOT NULL COLLATE pg_catalog."C",
    note text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE transload_states.pulse (
    id bigint NOT NULL,
    "time" bigint NOT NULL
);
CREATE TABLE transload_states.redrives (
    execution bigint NOT NULL,
    number bigint NOT NULL,
    "time" bigint NOT NULL,
    client_token text COLLATE pg_catalog."C"
);
CREATE TABLE transload_states.run_rows (
    execution bigint NOT NULL,
    total bigint NOT NULL
);
CREATE TABLE transload_states.schedules (
    machine text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    cron text NOT NULL COLLATE pg_catalog."C",
    time_zone text NOT NULL COLLATE pg_catalog."C",
    enabled bigint NOT NULL,
    allows_overlap bigint NOT NULL,
    catches_up bigint NOT NULL,
    file text COLLATE pg_catalog."C",
    next_at bigint,
    last_at bigint,
    skip_reason text COLLATE pg_catalog."C",
    input text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE transload_states.sessions (
    id bytea NOT NULL,
    basis bytea NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    may_operate bigint NOT NULL,
    expires_at bigint NOT NULL
);
CREATE TABLE transload_states.setbacks (
    id bigint NOT NULL,
    execution bigint NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    "time" bigint NOT NULL,
    error text COLLATE pg_catalog."C",
    cause text COLLATE pg_catalog."C"
);
ALTER TABLE transload_states.setbacks ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME transload_states.setbacks_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE transload_states.sightings (
    activity text NOT NULL COLLATE pg_catalog."C",
    worker text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    seen_at bigint NOT NULL
);
CREATE TABLE transload_states.statuses (
    execution bigint NOT NULL,
    machine text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    stopped_at bigint,
    job_digest bigint,
    stands bigint DEFAULT 0 NOT NULL,
    made_good_by bigint
);
CREATE TABLE transload_states.store_checks (
    folded text NOT NULL COLLATE pg_catalog."C",
    stamp bigint NOT NULL
);
CREATE TABLE transload_states.store_statuses (
    folded text NOT NULL COLLATE pg_catalog."C",
    is_local bigint NOT NULL,
    environment text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    checked_at bigint,
    succeeded_at bigint,
    reported_at bigint NOT NULL,
    answers bigint NOT NULL,
    message text COLLATE pg_catalog."C"
);
CREATE TABLE transload_states.tags (
    resource text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    value text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE transload_states.task_rows (
    execution bigint NOT NULL,
    task_key text NOT NULL COLLATE pg_catalog."C",
    total bigint NOT NULL
);
CREATE TABLE transload_states.tasks (
    id bigint NOT NULL,
    execution bigint NOT NULL,
    thread text NOT NULL COLLATE pg_catalog."C",
    activity text NOT NULL COLLATE pg_catalog."C",
    key text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    secret bytea,
    input text NOT NULL COLLATE pg_catalog."C",
    worker_name text COLLATE pg_catalog."C",
    worker_id text COLLATE pg_catalog."C",
    delivered bigint DEFAULT 0 NOT NULL,
    lease_until bigint,
    lease_millis bigint,
    excused_until bigint,
    repeatable bigint DEFAULT 0 NOT NULL,
    repeats bigint DEFAULT 0 NOT NULL,
    returned_at bigint,
    scheduled_at bigint DEFAULT 0 NOT NULL,
    heard_at bigint,
    progress text COLLATE pg_catalog."C"
);
ALTER TABLE transload_states.tasks ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME transload_states.tasks_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE transload_states.timers (
    execution bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    due bigint NOT NULL
);
CREATE TABLE transload_states.visits (
    execution bigint NOT NULL,
    key text NOT NULL COLLATE pg_catalog."C",
    thread text NOT NULL COLLATE pg_catalog."C",
    state text NOT NULL COLLATE pg_catalog."C",
    status bigint NOT NULL,
    entered_at bigint NOT NULL,
    changed_at bigint NOT NULL,
    started_at bigint,
    due_at bigint,
    input_event bigint,
    task_event bigint,
    result_event bigint,
    output_event bigint,
    threads bigint,
    ended_threads bigint,
    child text COLLATE pg_catalog."C",
    input_start text COLLATE pg_catalog."C",
    output_start text COLLATE pg_catalog."C"
);
CREATE TABLE transload_states.workers (
    id text NOT NULL COLLATE pg_catalog."C",
    first_seen_at bigint NOT NULL,
    seen_at bigint NOT NULL,
    description text COLLATE pg_catalog."C"
);
COPY transload_states.activities (name, created_at) FROM stdin;
Copy	1799098897426
\.
COPY transload_states.activity_references (activity, summary, input, output) FROM stdin;
\.
COPY transload_states.central_stores (folded, name, kind, health_check, health_check_delay, updated_at, sealed_config) FROM stdin;
erp	erp	postgresql	0	\N	1799098897055	\\x01c1fd47bcf908cb45e67ebd260de3c63bff8a156cf427081b24b9bf35a47cf8667e5d4d1a84a346c9f0cb630389305fbbf9ace26f13f02e9dbbedd6416aaabd0b36ca211583ede46134c788d1bcc6ca41130be606311f19c6
\.
COPY transload_states.central_stores_version (token) FROM stdin;
0b88e2db-a587-4374-b9cf-5fbb5f63f55d
\.
COPY transload_states.children (execution, parent, depth, thread) FROM stdin;
2	1	1	\N
4	3	1	\N
6	5	1	/1.1.1/
\.
COPY transload_states.definitions (id, text, created_at) FROM stdin;
1	{"StartAt":"Wait","States":{"Wait":{"Type":"Wait","SecondsPath":"$.seconds","End":true}}}	1799098896935
2	{"StartAt":"Name","States":{"Name":{"Type":"Pass","Assign":{"owner.$":"$.owner"},"Next":"Both"},"Both":{"Type":"Parallel","Next":"Report","Branches":[{"StartAt":"Tables","States":{"Tables":{"Type":"Map","ItemsPath":"$.tables","MaxConcurrency":2,"ItemProcessor":{"StartAt":"Copy","States":{"Copy":{"Type":"Task","Resource":"Copy","End":true}}},"End":true}}},{"StartAt":"Child","States":{"Child":{"Type":"Task","Resource":"arn:aws:states:::states:startExecution.sync:2","Parameters":{"StateMachineArn":"pause","Input.$":"$.pause"},"OutputPath":"$.Output","End":true}}}]},"Report":{"Type":"Pass","Parameters":{"owner.$":"$owner","all.$":"$"},"End":true}}}	1799098896964
\.
COPY transload_states.deleted_activities (name) FROM stdin;
\.
COPY transload_states.discarded (execution) FROM stdin;
\.
COPY transload_states.ended_counts (machine, status, total) FROM stdin;
load	SUCCEEDED	1
pause	SUCCEEDED	2
load	FAILED	1
\.
COPY transload_states.endings (execution, status, stopped_at, error, cause, output) FROM stdin;
2	SUCCEEDED	1799098897276	\N	\N	{"seconds":0}
1	SUCCEEDED	1799098897472	\N	\N	{"owner":"Zoé","all":[[1],{"seconds":0}]}
4	SUCCEEDED	1799098897517	\N	\N	{"seconds":0}
3	FAILED	1799098897665	Load.Broke	no column discount	\N
\.
COPY transload_states.executions (id, machine, name, unique_id, definition, role_arn, started_at, input) FROM stdin;
1	load	succeeded	ff5acfd1-b5c6-46ca-bcef-d0912748f1ad	2		1799098897276	{"owner":"Zoé","tables":["users"],"pause":{"seconds":0}}
2	pause	ebd48cab-2117-45df-96fb-72b3772cda1c	0956e44c-00bd-4775-adff-4e51eceb22fc	1		1799098897276	{"seconds":0}
3	load	failed	e4f75ac0-7e87-4e00-80e0-bb1a9c76da7b	2		1799098897517	{"owner":"Zoé","tables":["items","orders"],"pause":{"seconds":0}}
4	pause	8529cb38-55bb-4e66-8362-1279d1067dec	485cede4-1a49-4728-8517-949352c7fb30	1		1799098897517	{"seconds":0}
5	load	running	7d66f975-f4a7-497f-8393-a1f1fa592405	2		1799098897957	{"owner":"Zoé","tables":["a","b","c","d"],"pause":{"seconds":2}}
6	pause	f5066f5a-e354-4640-a5fe-83b7309afaf6	057c6cd5-97cc-4cc0-b0fc-8f39cff8d1b6	1		1799098897957	{"seconds":2}
\.
COPY transload_states.frames (execution, key, value) FROM stdin;
5	/1.1.0/2.1.0/d	3
3	/1.1.0/2.1.1/d	"orders"
3	/1.1.0/d	{"owner":"Zoé","tables":["items","orders"],"pause":{"seconds":0}}
3	/1.1.1/d	{"seconds":0}
3	/d	{"owner":"Zoé","tables":["items","orders"],"pause":{"seconds":0}}
3	/vowner	"Zoé"
5	/1.1.0/2.1.2/t	{"state":"Copy","phase":{"Task":{"timeout_seconds":null,"heartbeat_seconds":null,"started_at":null}},"entered_at":1799098898050,"retries":[],"visits":{"3":1},"last_event":24,"key_prefix":"a2.a0.a1.a2."}
3	/1.1.0/2.1.0/d	2
5	/1.1.0/t	{"state":"Tables","phase":"FanOut","entered_at":1799098897957,"retries":[],"visits":{"2":1},"last_event":21,"fan_out":{"total":4,"concurrency":2,"tolerated":null,"next":3,"reached":3,"running":2,"failed_items":0},"key_prefix":"a2.a0."}
5	/1.1.0/2.1.1/t	{"state":"Copy","phase":{"Task":{"timeout_seconds":null,"heartbeat_seconds":null,"started_at":1799098898080}},"entered_at":1799098897957,"retries":[],"visits":{"3":1},"last_event":25,"key_prefix":"a2.a0.a1.a1."}
3	/1.1.0/2.1.1/t	{"state":"Copy","phase":{"Failed":{"Error":"Load.Broke","Cause":"no column discount"}},"entered_at":1799098897517,"retries":[],"visits":{"3":1},"last_event":25,"key_prefix":"a2.a0.a1.a1."}
3	/1.1.0/t	{"state":"Tables","phase":{"Failed":{"Error":"Load.Broke","Cause":"no column discount"}},"entered_at":1799098897517,"retries":[],"visits":{"2":1},"last_event":27,"fan_out":{"total":2,"concurrency":2,"tolerated":null,"next":2,"reached":2,"running":1,"failed_items":0},"key_prefix":"a2.a0."}
3	/t	{"state":"Both","phase":{"Failed":{"Error":"Load.Broke","Cause":"no column discount"}},"entered_at":1799098897517,"retries":[],"visits":{"0":1,"1":1},"last_event":28,"variables":{"owner":{"fingerprint":null}},"fan_out":{"total":2,"concurrency":10000,"tolerated":null,"next":2,"reached":2,"running":1,"failed_items":0}}
5	/1.1.0/2.1.1/d	"b"
5	/1.1.0/2.1.2/d	"c"
5	/1.1.0/2.1.3/d	"d"
5	/1.1.0/d	{"owner":"Zoé","tables":["a","b","c","d"],"pause":{"seconds":2}}
5	/1.1.1/d	{"owner":"Zoé","tables":["a","b","c","d"],"pause":{"seconds":2}}
5	/1.1.1/t	{"state":"Child","phase":{"Child":{"call":"SyncJson","timeout_seconds":null,"arn":"arn:aws:states:local:000000000000:execution:pause:f5066f5a-e354-4640-a5fe-83b7309afaf6"}},"entered_at":1799098897957,"retries":[],"visits":{"4":1},"last_event":17,"key_prefix":"a2.a1."}
5	/d	{"owner":"Zoé","tables":["a","b","c","d"],"pause":{"seconds":2}}
5	/t	{"state":"Both","phase":"FanOut","entered_at":1799098897957,"retries":[],"visits":{"0":1,"1":1},"last_event":5,"variables":{"owner":{"fingerprint":null}},"fan_out":{"total":2,"concurrency":10000,"tolerated":null,"next":2,"reached":2,"running":2,"failed_items":0}}
5	/vowner	"Zoé"
6	/d	{"seconds":2}
6	/t	{"state":"Wait","phase":"Sleep","entered_at":1799098897957,"retries":[],"visits":{"0":1},"last_event":2}
\.
COPY transload_states.history (execution, id, previous_id, "time", kind, details) FROM stdin;
1	1	0	1799098897276	ExecutionStarted	{"executionStartedEventDetails":{"input":"{\\"owner\\":\\"Zoé\\",\\"tables\\":[\\"users\\"],\\"pause\\":{\\"seconds\\":0}}","roleArn":""}}
1	2	0	1799098897276	PassStateEntered	{"stateEnteredEventDetails":{"name":"Name","input":"{\\"owner\\":\\"Zoé\\",\\"tables\\":[\\"users\\"],\\"pause\\":{\\"seconds\\":0}}"}}
1	3	2	1799098897276	PassStateExited	{"stateExitedEventDetails":{"name":"Name","output":"{\\"owner\\":\\"Zoé\\",\\"tables\\":[\\"users\\"],\\"pause\\":{\\"seconds\\":0}}","assignedVariables":{"owner":"\\"Zoé\\""}}}
1	4	3	1799098897276	ParallelStateEntered	{"stateEnteredEventDetails":{"name":"Both","input":"{\\"owner\\":\\"Zoé\\",\\"tables\\":[\\"users\\"],\\"pause\\":{\\"seconds\\":0}}"}}
1	5	4	1799098897276	ParallelStateStarted	{}
1	6	5	1799098897276	MapStateEntered	{"stateEnteredEventDetails":{"name":"Tables","input":"{\\"owner\\":\\"Zoé\\",\\"tables\\":[\\"users\\"],\\"pause\\":{\\"seconds\\":0}}"}}
1	7	6	1799098897276	MapStateStarted	{"mapStateStartedEventDetails":{"length":1}}
1	8	7	1799098897276	MapIterationStarted	{"mapIterationStartedEventDetails":{"name":"Tables","index":0}}
1	9	5	1799098897276	TaskStateEntered	{"stateEnteredEventDetails":{"name":"Child","input":"{\\"owner\\":\\"Zoé\\",\\"tables\\":[\\"users\\"],\\"pause\\":{\\"seconds\\":0}}"}}
1	10	9	1799098897276	TaskScheduled	{"taskScheduledEventDetails":{"region":"local","parameters":"{\\"StateMachineArn\\":\\"pause\\",\\"Input\\":{\\"seconds\\":0}}","resourceType":"states","resource":"startExecution.sync:2"}}
1	11	10	1799098897276	TaskStarted	{"taskStartedEventDetails":{"resourceType":"states","resource":"startExecution.sync:2"}}
1	12	8	1799098897276	TaskStateEntered	{"stateEnteredEventDetails":{"name":"Copy","input":"\\"users\\""}}
1	13	12	1799098897276	ActivityScheduled	{"activityScheduledEventDetails":{"resource":"Copy","input":"\\"users\\""}}
1	14	11	1799098897276	TaskSubmitted	{"taskSubmittedEventDetails":{"output":"{\\"ExecutionArn\\":\\"arn:aws:states:local:000000000000:execution:pause:ebd48cab-2117-45df-96fb-72b3772cda1c\\",\\"StartDate\\":1799098897276}","resourceType":"states","resource":"startExecution.sync:2"}}
1	15	14	1799098897276	TaskSucceeded	{"taskSucceededEventDetails":{"output":"{\\"ExecutionArn\\":\\"arn:aws:states:local:000000000000:execution:pause:ebd48cab-2117-45df-96fb-72b3772cda1c\\",\\"Input\\":{\\"seconds\\":0},\\"InputDetails\\":{\\"Included\\":true},\\"Name\\":\\"ebd48cab-2117-45df-96fb-72b3772cda1c\\",\\"StartDate\\":1799098897276,\\"StateMachineArn\\":\\"arn:aws:states:local:000000000000:stateMachine:pause\\",\\"StopDate\\":1799098897276,\\"Output\\":{\\"seconds\\":0},\\"OutputDetails\\":{\\"Included\\":true},\\"Status\\":\\"SUCCEEDED\\"}","resourceType":"states","resource":"startExecution.sync:2"}}
1	16	15	1799098897276	TaskStateExited	{"stateExitedEventDetails":{"name":"Child","output":"{\\"seconds\\":0}"}}
2	1	0	1799098897276	ExecutionStarted	{"executionStartedEventDetails":{"input":"{\\"seconds\\":0}","roleArn":""}}
2	2	0	1799098897276	WaitStateEntered	{"stateEnteredEventDetails":{"name":"Wait","input":"{\\"seconds\\":0}"}}
2	3	2	1799098897276	WaitStateExited	{"stateExitedEventDetails":{"name":"Wait","output":"{\\"seconds\\":0}"}}
2	4	3	1799098897276	ExecutionSucceeded	{"executionSucceededEventDetails":{"output":"{\\"seconds\\":0}"}}
1	17	13	1799098897449	ActivityStarted	{"activityStartedEventDetails":{}}
1	18	17	1799098897472	ActivitySucceeded	{"activitySucceededEventDetails":{"output":"1"}}
1	19	18	1799098897472	TaskStateExited	{"stateExitedEventDetails":{"name":"Copy","output":"1"}}
1	20	19	1799098897472	MapIterationSucceeded	{"mapIterationSucceededEventDetails":{"name":"Tables","index":0}}
1	21	20	1799098897472	MapStateSucceeded	{}
1	22	21	1799098897472	MapStateExited	{"stateExitedEventDetails":{"name":"Tables","output":"[1]"}}
1	23	22	1799098897472	ParallelStateSucceeded	{}
1	24	23	1799098897472	ParallelStateExited	{"stateExitedEventDetails":{"name":"Both","output":"[[1],{\\"seconds\\":0}]"}}
1	25	24	1799098897472	PassStateEntered	{"stateEnteredEventDetails":{"name":"Report","input":"[[1],{\\"seconds\\":0}]"}}
1	26	25	1799098897472	PassStateExited	{"stateExitedEventDetails":{"name":"Report","output":"{\\"owner\\":\\"Zoé\\",\\"all\\":[[1],{\\"seconds\\":0}]}"}}
1	27	26	1799098897472	ExecutionSucceeded	{"executionSucceededEventDetails":{"output":"{\\"owner\\":\\"Zoé\\",\\"all\\":[[1],{\\"seconds\\":0}]}"}}
3	1	0	1799098897517	ExecutionStarted	{"executionStartedEventDetails":{"input":"{\\"owner\\":\\"Zoé\\",\\"tables\\":[\\"items\\",\\"orders\\"],\\"pause\\":{\\"seconds\\":0}}","roleArn":""}}
3	2	0	1799098897517	PassStateEntered	{"stateEnteredEventDetails":{"name":"Name","input":"{\\"owner\\":\\"Zoé\\",\\"tables\\":[\\"items\\",\\"orders\\"],\\"pause\\":{\\"seconds\\":0}}"}}
3	3	2	1799098897517	PassStateExited	{"stateExitedEventDetails":{"name":"Name","output":"{\\"owner\\":\\"Zoé\\",\\"tables\\":[\\"items\\",\\"orders\\"],\\"pause\\":{\\"seconds\\":0}}","assignedVariables":{"owner":"\\"Zoé\\""}}}
3	4	3	1799098897517	ParallelStateEntered	{"stateEnteredEventDetails":{"name":"Both","input":"{\\"owner\\":\\"Zoé\\",\\"tables\\":[\\"items\\",\\"orders\\"],\\"pause\\":{\\"seconds\\":0}}"}}
3	5	4	1799098897517	ParallelStateStarted	{}
3	6	5	1799098897517	MapStateEntered	{"stateEnteredEventDetails":{"name":"Tables","input":"{\\"owner\\":\\"Zoé\\",\\"tables\\":[\\"items\\",\\"orders\\"],\\"pause\\":{\\"seconds\\":0}}"}}
3	7	6	1799098897517	MapStateStarted	{"mapStateStartedEventDetails":{"length":2}}
3	8	7	1799098897517	MapIterationStarted	{"mapIterationStartedEventDetails":{"name":"Tables","index":0}}
3	9	7	1799098897517	MapIterationStarted	{"mapIterationStartedEventDetails":{"name":"Tables","index":1}}
3	10	5	1799098897517	TaskStateEntered	{"stateEnteredEventDetails":{"name":"Child","input":"{\\"owner\\":\\"Zoé\\",\\"tables\\":[\\"items\\",\\"orders\\"],\\"pause\\":{\\"seconds\\":0}}"}}
3	11	10	1799098897517	TaskScheduled	{"taskScheduledEventDetails":{"region":"local","parameters":"{\\"StateMachineArn\\":\\"pause\\",\\"Input\\":{\\"seconds\\":0}}","resourceType":"states","resource":"startExecution.sync:2"}}
3	12	11	1799098897517	TaskStarted	{"taskStartedEventDetails":{"resourceType":"states","resource":"startExecution.sync:2"}}
3	13	8	1799098897517	TaskStateEntered	{"stateEnteredEventDetails":{"name":"Copy","input":"\\"items\\""}}
3	14	13	1799098897517	ActivityScheduled	{"activityScheduledEventDetails":{"resource":"Copy","input":"\\"items\\""}}
3	15	9	1799098897517	TaskStateEntered	{"stateEnteredEventDetails":{"name":"Copy","input":"\\"orders\\""}}
3	16	15	1799098897517	ActivityScheduled	{"activityScheduledEventDetails":{"resource":"Copy","input":"\\"orders\\""}}
3	17	12	1799098897517	TaskSubmitted	{"taskSubmittedEventDetails":{"output":"{\\"ExecutionArn\\":\\"arn:aws:states:local:000000000000:execution:pause:8529cb38-55bb-4e66-8362-1279d1067dec\\",\\"StartDate\\":1799098897517}","resourceType":"states","resource":"startExecution.sync:2"}}
3	18	17	1799098897517	TaskSucceeded	{"taskSucceededEventDetails":{"output":"{\\"ExecutionArn\\":\\"arn:aws:states:local:000000000000:execution:pause:8529cb38-55bb-4e66-8362-1279d1067dec\\",\\"Input\\":{\\"seconds\\":0},\\"InputDetails\\":{\\"Included\\":true},\\"Name\\":\\"8529cb38-55bb-4e66-8362-1279d1067dec\\",\\"StartDate\\":1799098897517,\\"StateMachineArn\\":\\"arn:aws:states:local:000000000000:stateMachine:pause\\",\\"StopDate\\":1799098897517,\\"Output\\":{\\"seconds\\":0},\\"OutputDetails\\":{\\"Included\\":true},\\"Status\\":\\"SUCCEEDED\\"}","resourceType":"states","resource":"startExecution.sync:2"}}
3	19	18	1799098897517	TaskStateExited	{"stateExitedEventDetails":{"name":"Child","output":"{\\"seconds\\":0}"}}
4	1	0	1799098897517	ExecutionStarted	{"executionStartedEventDetails":{"input":"{\\"seconds\\":0}","roleArn":""}}
4	2	0	1799098897517	WaitStateEntered	{"stateEnteredEventDetails":{"name":"Wait","input":"{\\"seconds\\":0}"}}
4	3	2	1799098897517	WaitStateExited	{"stateExitedEventDetails":{"name":"Wait","output":"{\\"seconds\\":0}"}}
4	4	3	1799098897517	ExecutionSucceeded	{"executionSucceededEventDetails":{"output":"{\\"seconds\\":0}"}}
3	20	14	1799098897575	ActivityStarted	{"activityStartedEventDetails":{}}
3	21	20	1799098897593	ActivitySucceeded	{"activitySucceededEventDetails":{"output":"2"}}
3	22	21	1799098897593	TaskStateExited	{"stateExitedEventDetails":{"name":"Copy","output":"2"}}
3	23	22	1799098897593	MapIterationSucceeded	{"mapIterationSucceededEventDetails":{"name":"Tables","index":0}}
3	24	16	1799098897641	ActivityStarted	{"activityStartedEventDetails":{}}
3	25	24	1799098897665	ActivityFailed	{"activityFailedEventDetails":{"error":"Load.Broke","cause":"no column discount"}}
3	26	25	1799098897665	MapIterationFailed	{"mapIterationFailedEventDetails":{"name":"Tables","index":1}}
3	27	26	1799098897665	MapStateFailed	{}
3	28	27	1799098897665	ParallelStateFailed	{}
3	29	28	1799098897665	ExecutionFailed	{"executionFailedEventDetails":{"error":"Load.Broke","cause":"no column discount"}}
5	1	0	1799098897957	ExecutionStarted	{"executionStartedEventDetails":{"input":"{\\"owner\\":\\"Zoé\\",\\"tables\\":[\\"a\\",\\"b\\",\\"c\\",\\"d\\"],\\"pause\\":{\\"seconds\\":2}}","roleArn":""}}
5	2	0	1799098897957	PassStateEntered	{"stateEnteredEventDetails":{"name":"Name","input":"{\\"owner\\":\\"Zoé\\",\\"tables\\":[\\"a\\",\\"b\\",\\"c\\",\\"d\\"],\\"pause\\":{\\"seconds\\":2}}"}}
5	3	2	1799098897957	PassStateExited	{"stateExitedEventDetails":{"name":"Name","output":"{\\"owner\\":\\"Zoé\\",\\"tables\\":[\\"a\\",\\"b\\",\\"c\\",\\"d\\"],\\"pause\\":{\\"seconds\\":2}}","assignedVariables":{"owner":"\\"Zoé\\""}}}
5	4	3	1799098897957	ParallelStateEntered	{"stateEnteredEventDetails":{"name":"Both","input":"{\\"owner\\":\\"Zoé\\",\\"tables\\":[\\"a\\",\\"b\\",\\"c\\",\\"d\\"],\\"pause\\":{\\"seconds\\":2}}"}}
5	5	4	1799098897957	ParallelStateStarted	{}
5	6	5	1799098897957	MapStateEntered	{"stateEnteredEventDetails":{"name":"Tables","input":"{\\"owner\\":\\"Zoé\\",\\"tables\\":[\\"a\\",\\"b\\",\\"c\\",\\"d\\"],\\"pause\\":{\\"seconds\\":2}}"}}
5	7	6	1799098897957	MapStateStarted	{"mapStateStartedEventDetails":{"length":4}}
5	8	7	1799098897957	MapIterationStarted	{"mapIterationStartedEventDetails":{"name":"Tables","index":0}}
5	9	7	1799098897957	MapIterationStarted	{"mapIterationStartedEventDetails":{"name":"Tables","index":1}}
5	10	5	1799098897957	TaskStateEntered	{"stateEnteredEventDetails":{"name":"Child","input":"{\\"owner\\":\\"Zoé\\",\\"tables\\":[\\"a\\",\\"b\\",\\"c\\",\\"d\\"],\\"pause\\":{\\"seconds\\":2}}"}}
5	11	10	1799098897957	TaskScheduled	{"taskScheduledEventDetails":{"region":"local","parameters":"{\\"StateMachineArn\\":\\"pause\\",\\"Input\\":{\\"seconds\\":2}}","resourceType":"states","resource":"startExecution.sync:2"}}
5	12	11	1799098897957	TaskStarted	{"taskStartedEventDetails":{"resourceType":"states","resource":"startExecution.sync:2"}}
5	13	8	1799098897957	TaskStateEntered	{"stateEnteredEventDetails":{"name":"Copy","input":"\\"a\\""}}
5	14	13	1799098897957	ActivityScheduled	{"activityScheduledEventDetails":{"resource":"Copy","input":"\\"a\\""}}
5	15	9	1799098897957	TaskStateEntered	{"stateEnteredEventDetails":{"name":"Copy","input":"\\"b\\""}}
5	16	15	1799098897957	ActivityScheduled	{"activityScheduledEventDetails":{"resource":"Copy","input":"\\"b\\""}}
5	17	12	1799098897957	TaskSubmitted	{"taskSubmittedEventDetails":{"output":"{\\"ExecutionArn\\":\\"arn:aws:states:local:000000000000:execution:pause:f5066f5a-e354-4640-a5fe-83b7309afaf6\\",\\"StartDate\\":1799098897957}","resourceType":"states","resource":"startExecution.sync:2"}}
6	1	0	1799098897957	ExecutionStarted	{"executionStartedEventDetails":{"input":"{\\"seconds\\":2}","roleArn":""}}
6	2	0	1799098897957	WaitStateEntered	{"stateEnteredEventDetails":{"name":"Wait","input":"{\\"seconds\\":2}"}}
5	18	14	1799098898012	ActivityStarted	{"activityStartedEventDetails":{}}
5	19	18	1799098898050	ActivitySucceeded	{"activitySucceededEventDetails":{"output":"3"}}
5	20	19	1799098898050	TaskStateExited	{"stateExitedEventDetails":{"name":"Copy","output":"3"}}
5	21	20	1799098898050	MapIterationSucceeded	{"mapIterationSucceededEventDetails":{"name":"Tables","index":0}}
5	22	21	1799098898050	MapIterationStarted	{"mapIterationStartedEventDetails":{"name":"Tables","index":2}}
5	23	22	1799098898050	TaskStateEntered	{"stateEnteredEventDetails":{"name":"Copy","input":"\\"c\\""}}
5	24	23	1799098898050	ActivityScheduled	{"activityScheduledEventDetails":{"resource":"Copy","input":"\\"c\\""}}
5	25	16	1799098898080	ActivityStarted	{"activityStartedEventDetails":{}}
\.
COPY transload_states.last_writer (id, drawn) FROM stdin;
1	3657498256541180585
\.
COPY transload_states.machines (name, definition, role_arn, created_at, deleting, file) FROM stdin;
pause	1		1799098896935	0	\N
load	2		1799098896964	0	\N
\.
COPY transload_states.migrations (version) FROM stdin;
1
2
3
4
5
6
7
8
9
10
11
12
\.
COPY transload_states.notes (execution, task_key, note) FROM stdin;
\.
COPY transload_states.pulse (id, "time") FROM stdin;
1	1799098898012
\.
COPY transload_states.redrives (execution, number, "time", client_token) FROM stdin;
\.
COPY transload_states.run_rows (execution, total) FROM stdin;
\.
COPY transload_states.schedules (machine, name, cron, time_zone, enabled, allows_overlap, catches_up, file, next_at, last_at, skip_reason, input) FROM stdin;
load	far-off	cron(30 2 1 7 ? 2099)	Asia/Tokyo	1	1	1	\N	4086523800000	\N	\N	{"full":true}
\.
COPY transload_states.sessions (id, basis, name, may_operate, expires_at) FROM stdin;
\.
COPY transload_states.setbacks (id, execution, key, "time", error, cause) FROM stdin;
1	3	a2.a0.a1.a1.a1	1799098897665	Load.Broke	no column discount
2	3	a2.a0.a1	1799098897665	Load.Broke	no column discount
3	3	a2	1799098897665	Load.Broke	no column discount
\.
COPY transload_states.sightings (activity, worker, name, seen_at) FROM stdin;
Copy			1799098897575
\.
COPY transload_states.statuses (execution, machine, status, stopped_at, job_digest, stands, made_good_by) FROM stdin;
2	pause	SUCCEEDED	1799098897276	-8261944645725875854	0	\N
1	load	SUCCEEDED	1799098897472	7564298273546834662	0	\N
4	pause	SUCCEEDED	1799098897517	-8261944645725875854	0	\N
3	load	FAILED	1799098897665	-828937948225407332	1	\N
5	load	RUNNING	\N	-5756694082573181601	0	\N
6	pause	RUNNING	\N	-3853316997746528316	0	\N
\.
COPY transload_states.store_checks (folded, stamp) FROM stdin;
\.
COPY transload_states.store_statuses (folded, is_local, environment, name, status, checked_at, succeeded_at, reported_at, answers, message) FROM stdin;
\.
COPY transload_states.tags (resource, key, value) FROM stdin;
arn:aws:states:local:000000000000:stateMachine:load	team	sales
\.
COPY transload_states.task_rows (execution, task_key, total) FROM stdin;
\.
COPY transload_states.tasks (id, execution, thread, activity, key, state, secret, input, worker_name, worker_id, delivered, lease_until, lease_millis, excused_until, repeatable, repeats, returned_at, scheduled_at, heard_at, progress) FROM stdin;
6	5	/1.1.0/2.1.2/	Copy	7d66f975-f4a7-497f-8393-a1f1fa592405/1.1.0/2.1.2/3.1	Copy	\N	"c"	\N	\N	0	\N	\N	\N	0	0	\N	1799098898050	\N	\N
5	5	/1.1.0/2.1.1/	Copy	7d66f975-f4a7-497f-8393-a1f1fa592405/1.1.0/2.1.1/3.1	Copy	\\xfdd01d86bc76b0c0a0daa31c05158e41c51141e004c5e3129681a356c0628bfc	"b"	\N	\N	0	1799098918080	\N	\N	0	0	\N	1799098897957	1799098898080	\N
\.
COPY transload_states.timers (execution, name, due) FROM stdin;
6	/	1799098899957
\.
COPY transload_states.visits (execution, key, thread, state, status, entered_at, changed_at, started_at, due_at, input_event, task_event, result_event, output_event, threads, ended_threads, child, input_start, output_start) FROM stdin;
1	a1	/	Name	6	1799098897276	1799098897276	\N	\N	2	\N	\N	3	\N	\N	\N	\N	\N
1	a2.a1.a1	/1.1.1/	Child	6	1799098897276	1799098897276	\N	\N	9	10	15	16	\N	\N	arn:aws:states:local:000000000000:execution:pause:ebd48cab-2117-45df-96fb-72b3772cda1c	{"owner":"Zoé","tables":["users"],"pause":{"seconds":0}}	\N
2	a1	/	Wait	6	1799098897276	1799098897276	\N	\N	2	\N	\N	3	\N	\N	\N	\N	\N
1	a2	/	Both	6	1799098897276	1799098897472	\N	\N	4	\N	\N	24	2	2	\N	\N	\N
1	a2.a0.a1	/1.1.0/	Tables	6	1799098897276	1799098897472	\N	\N	6	\N	\N	22	1	1	\N	{"owner":"Zoé","tables":["users"],"pause":{"seconds":0}}	\N
1	a2.a0.a1.a0.a1	/1.1.0/2.1.0/	Copy	6	1799098897276	1799098897472	1799098897449	\N	12	13	18	19	\N	\N	\N	"users"	\N
1	a3	/	Report	6	1799098897472	1799098897472	\N	\N	25	\N	\N	26	\N	\N	\N	\N	\N
3	a1	/	Name	6	1799098897517	1799098897517	\N	\N	2	\N	\N	3	\N	\N	\N	\N	\N
3	a2.a1.a1	/1.1.1/	Child	6	1799098897517	1799098897517	\N	\N	10	11	18	19	\N	\N	arn:aws:states:local:000000000000:execution:pause:8529cb38-55bb-4e66-8362-1279d1067dec	{"owner":"Zoé","tables":["items","orders"],"pause":{"seconds":0}}	\N
4	a1	/	Wait	6	1799098897517	1799098897517	\N	\N	2	\N	\N	3	\N	\N	\N	\N	\N
3	a2.a0.a1.a0.a1	/1.1.0/2.1.0/	Copy	6	1799098897517	1799098897593	1799098897575	\N	13	14	21	22	\N	\N	\N	"items"	\N
3	a2	/	Both	0	1799098897517	1799098897665	\N	\N	4	\N	\N	\N	2	2	\N	\N	\N
3	a2.a0.a1	/1.1.0/	Tables	0	1799098897517	1799098897665	\N	\N	6	\N	\N	\N	2	2	\N	{"owner":"Zoé","tables":["items","orders"],"pause":{"seconds":0}}	\N
3	a2.a0.a1.a1.a1	/1.1.0/2.1.1/	Copy	0	1799098897517	1799098897665	1799098897641	\N	15	16	\N	\N	\N	\N	\N	"orders"	\N
5	a1	/	Name	6	1799098897957	1799098897957	\N	\N	2	\N	\N	3	\N	\N	\N	\N	\N
5	a2	/	Both	1	1799098897957	1799098897957	\N	\N	4	\N	\N	\N	2	0	\N	\N	\N
5	a2.a1.a1	/1.1.1/	Child	1	1799098897957	1799098897957	\N	\N	10	11	\N	\N	\N	\N	arn:aws:states:local:000000000000:execution:pause:f5066f5a-e354-4640-a5fe-83b7309afaf6	{"owner":"Zoé","tables":["a","b","c","d"],"pause":{"seconds":2}}	\N
6	a1	/	Wait	1	1799098897957	1799098897957	\N	1799098899957	2	\N	\N	\N	\N	\N	\N	\N	\N
5	a2.a0.a1	/1.1.0/	Tables	1	1799098897957	1799098898050	\N	\N	6	\N	\N	\N	4	1	\N	{"owner":"Zoé","tables":["a","b","c","d"],"pause":{"seconds":2}}	\N
5	a2.a0.a1.a0.a1	/1.1.0/2.1.0/	Copy	6	1799098897957	1799098898050	1799098898012	\N	13	14	19	20	\N	\N	\N	"a"	\N
5	a2.a0.a1.a2.a1	/1.1.0/2.1.2/	Copy	3	1799098898050	1799098898050	\N	\N	23	24	\N	\N	\N	\N	\N	"c"	\N
5	a2.a0.a1.a1.a1	/1.1.0/2.1.1/	Copy	1	1799098897957	1799098898080	1799098898080	\N	15	16	\N	\N	\N	\N	\N	"b"	\N
\.
COPY transload_states.workers (id, first_seen_at, seen_at, description) FROM stdin;
\.
SELECT pg_catalog.setval('transload_states.definitions_id_seq', 2, true);
SELECT pg_catalog.setval('transload_states.executions_id_seq', 6, true);
SELECT pg_catalog.setval('transload_states.setbacks_id_seq', 3, true);
SELECT pg_catalog.setval('transload_states.tasks_id_seq', 6, true);
ALTER TABLE ONLY transload_states.activities
    ADD CONSTRAINT activities_pkey PRIMARY KEY (name);
ALTER TABLE ONLY transload_states.activity_references
    ADD CONSTRAINT activity_references_pkey PRIMARY KEY (activity);
ALTER TABLE ONLY transload_states.central_stores
    ADD CONSTRAINT central_stores_pkey PRIMARY KEY (folded);
ALTER TABLE ONLY transload_states.central_stores_version
    ADD CONSTRAINT central_stores_version_pkey PRIMARY KEY (token);
ALTER TABLE ONLY transload_states.children
    ADD CONSTRAINT children_pkey PRIMARY KEY (execution);
ALTER TABLE ONLY transload_states.definitions
    ADD CONSTRAINT definitions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY transload_states.deleted_activities
    ADD CONSTRAINT deleted_activities_pkey PRIMARY KEY (name);
ALTER TABLE ONLY transload_states.discarded
    ADD CONSTRAINT discarded_pkey PRIMARY KEY (execution);
ALTER TABLE ONLY transload_states.ended_counts
    ADD CONSTRAINT ended_counts_pkey PRIMARY KEY (machine, status);
ALTER TABLE ONLY transload_states.endings
    ADD CONSTRAINT endings_pkey PRIMARY KEY (execution);
ALTER TABLE ONLY transload_states.executions
    ADD CONSTRAINT executions_machine_name_key UNIQUE (machine, name);
ALTER TABLE ONLY transload_states.executions
    ADD CONSTRAINT executions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY transload_states.frames
    ADD CONSTRAINT frames_execution_key_key UNIQUE (execution, key);
ALTER TABLE ONLY transload_states.history
    ADD CONSTRAINT history_execution_id_key UNIQUE (execution, id);
ALTER TABLE ONLY transload_states.last_writer
    ADD CONSTRAINT last_writer_pkey PRIMARY KEY (id);
ALTER TABLE ONLY transload_states.machines
    ADD CONSTRAINT machines_pkey PRIMARY KEY (name);
ALTER TABLE ONLY transload_states.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY transload_states.notes
    ADD CONSTRAINT notes_execution_task_key_key UNIQUE (execution, task_key);
ALTER TABLE ONLY transload_states.pulse
    ADD CONSTRAINT pulse_pkey PRIMARY KEY (id);
ALTER TABLE ONLY transload_states.redrives
    ADD CONSTRAINT redrives_pkey PRIMARY KEY (execution, number);
ALTER TABLE ONLY transload_states.run_rows
    ADD CONSTRAINT run_rows_pkey PRIMARY KEY (execution);
ALTER TABLE ONLY transload_states.schedules
    ADD CONSTRAINT schedules_machine_name_key UNIQUE (machine, name);
ALTER TABLE ONLY transload_states.sessions
    ADD CONSTRAINT sessions_pkey PRIMARY KEY (id);
ALTER TABLE ONLY transload_states.setbacks
    ADD CONSTRAINT setbacks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY transload_states.sightings
    ADD CONSTRAINT sightings_pkey PRIMARY KEY (worker, activity);
ALTER TABLE ONLY transload_states.statuses
    ADD CONSTRAINT statuses_pkey PRIMARY KEY (execution);
ALTER TABLE ONLY transload_states.store_checks
    ADD CONSTRAINT store_checks_pkey PRIMARY KEY (folded);
ALTER TABLE ONLY transload_states.store_statuses
    ADD CONSTRAINT store_statuses_pkey PRIMARY KEY (folded, is_local, environment);
ALTER TABLE ONLY transload_states.tags
    ADD CONSTRAINT tags_pkey PRIMARY KEY (resource, key);
ALTER TABLE ONLY transload_states.task_rows
    ADD CONSTRAINT task_rows_pkey PRIMARY KEY (execution, task_key);
ALTER TABLE ONLY transload_states.tasks
    ADD CONSTRAINT tasks_execution_thread_key UNIQUE (execution, thread);
ALTER TABLE ONLY transload_states.tasks
    ADD CONSTRAINT tasks_pkey PRIMARY KEY (id);
ALTER TABLE ONLY transload_states.timers
    ADD CONSTRAINT timers_pkey PRIMARY KEY (execution, name);
ALTER TABLE ONLY transload_states.visits
    ADD CONSTRAINT visits_pkey PRIMARY KEY (execution, key);
ALTER TABLE ONLY transload_states.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (id);
CREATE INDEX children_awaited ON transload_states.children USING btree (parent, thread) WHERE (thread IS NOT NULL);
CREATE INDEX executions_by_definition ON transload_states.executions USING btree (definition);
CREATE INDEX executions_by_name ON transload_states.executions USING btree (((name || ''::text)), ((id + 0)));
CREATE INDEX executions_by_start ON transload_states.executions USING btree (started_at, ((id + 0)));
CREATE INDEX failures_made_good ON transload_states.statuses USING btree (made_good_by, ((execution + 0))) WHERE (made_good_by IS NOT NULL);
CREATE INDEX machines_being_deleted ON transload_states.machines USING btree (name) WHERE (deleting = 1);
CREATE INDEX machines_by_definition ON transload_states.machines USING btree (definition);
CREATE INDEX schedules_by_next ON transload_states.schedules USING btree (next_at) WHERE (next_at IS NOT NULL);
CREATE INDEX schedules_skipped ON transload_states.schedules USING btree (last_at) WHERE (skip_reason IS NOT NULL);
CREATE INDEX sessions_by_expiry ON transload_states.sessions USING btree (expires_at);
CREATE INDEX setbacks_by_execution ON transload_states.setbacks USING btree (execution, id);
CREATE INDEX setbacks_by_visit ON transload_states.setbacks USING btree (execution, key, id);
CREATE INDEX sightings_by_age ON transload_states.sightings USING btree (seen_at);
CREATE INDEX standing_failures ON transload_states.statuses USING btree (((execution + 0))) WHERE (stands = 1);
CREATE INDEX standing_failures_by_job ON transload_states.statuses USING btree (job_digest) WHERE (stands <> 0);
CREATE INDEX standing_failures_by_machine ON transload_states.statuses USING btree (((machine || ''::text)), ((execution + 0))) WHERE (stands = 1);
CREATE INDEX statuses_by_end ON transload_states.statuses USING btree (stopped_at) WHERE (stopped_at IS NOT NULL);
CREATE INDEX statuses_by_machine ON transload_states.statuses USING btree (machine, execution);
CREATE INDEX statuses_by_machine_and_end ON transload_states.statuses USING btree (machine, stopped_at, execution) WHERE (stopped_at IS NOT NULL);
CREATE INDEX statuses_by_status ON transload_states.statuses USING btree (machine, status, execution);
CREATE INDEX statuses_of_all_machines ON transload_states.statuses USING btree (((status || ''::text)), ((execution + 0)));
CREATE INDEX store_statuses_by_age ON transload_states.store_statuses USING btree (reported_at);
CREATE INDEX store_statuses_by_environment ON transload_states.store_statuses USING btree (environment, reported_at);
CREATE INDEX tasks_held ON transload_states.tasks USING btree (lease_until) WHERE (secret IS NOT NULL);
CREATE INDEX tasks_on_offer ON transload_states.tasks USING btree (activity, id) WHERE (secret IS NULL);
CREATE INDEX timers_by_due ON transload_states.timers USING btree (due);
CREATE INDEX visits_by_status ON transload_states.visits USING btree (execution, status, state, key) WHERE (key <> ''::text);
CREATE INDEX workers_by_age ON transload_states.workers USING btree (seen_at);
