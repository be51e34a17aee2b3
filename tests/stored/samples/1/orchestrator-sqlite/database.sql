BEGIN TRANSACTION;
CREATE TABLE activities (
    name TEXT PRIMARY KEY,
    created_at INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
INSERT INTO "activities" VALUES('Copy',1799098904569);
CREATE TABLE activity_references (
    activity TEXT PRIMARY KEY,
    summary TEXT NOT NULL,
    input TEXT NOT NULL,
    output TEXT NOT NULL
) STRICT;
CREATE TABLE central_stores (
    folded TEXT PRIMARY KEY,
    name TEXT NOT NULL,
    kind TEXT NOT NULL,
    health_check INTEGER NOT NULL,
    health_check_delay INTEGER,
    updated_at INTEGER NOT NULL,
    sealed_config BLOB NOT NULL
) STRICT;
INSERT INTO "central_stores" VALUES('erp','erp','postgresql',0,NULL,1799098904320,X'01D3311258539EDEAC0A43A62D7079EC3D295BD8C132916A09F66C8C3AAE9F62FE6D8355EAB15D0845AF8021DC671661B235706BA2DD9A52E44690DD266132130B0D64F0B694506E0804745084C6E93764C341C10DEF1975AD');
CREATE TABLE central_stores_version (
    token TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;
INSERT INTO "central_stores_version" VALUES('bbb83d68-b1a2-4c86-91fc-7b2b629439ee');
CREATE TABLE children (
    execution INTEGER PRIMARY KEY,
    parent INTEGER NOT NULL,
    -- 1 for the child of an execution that is no child.
    depth INTEGER NOT NULL,
    -- The parent's thread, as long as it waits.
    thread TEXT
) STRICT;
INSERT INTO "children" VALUES(2,1,1,NULL);
INSERT INTO "children" VALUES(4,3,1,NULL);
INSERT INTO "children" VALUES(6,5,1,'/1.1.1/');
CREATE TABLE definitions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    text TEXT NOT NULL
, created_at INTEGER NOT NULL DEFAULT 0) STRICT;
INSERT INTO "definitions" VALUES(1,'{"StartAt":"Wait","States":{"Wait":{"Type":"Wait","SecondsPath":"$.seconds","End":true}}}',1799098904207);
INSERT INTO "definitions" VALUES(2,'{"StartAt":"Name","States":{"Name":{"Type":"Pass","Assign":{"owner.$":"$.owner"},"Next":"Both"},"Both":{"Type":"Parallel","Next":"Report","Branches":[{"StartAt":"Tables","States":{"Tables":{"Type":"Map","ItemsPath":"$.tables","MaxConcurrency":2,"ItemProcessor":{"StartAt":"Copy","States":{"Copy":{"Type":"Task","Resource":"Copy","End":true}}},"End":true}}},{"StartAt":"Child","States":{"Child":{"Type":"Task","Resource":"arn:aws:states:::states:startExecution.sync:2","Parameters":{"StateMachineArn":"pause","Input.$":"$.pause"},"OutputPath":"$.Output","End":true}}}]},"Report":{"Type":"Pass","Parameters":{"owner.$":"$owner","all.$":"$"},"End":true}}}',1799098904253);
CREATE TABLE deleted_activities (
    name TEXT PRIMARY KEY
) STRICT, WITHOUT ROWID;
CREATE TABLE discarded (
    execution INTEGER PRIMARY KEY
) STRICT;
CREATE TABLE ended_counts (
    machine TEXT NOT NULL,
    status TEXT NOT NULL,
    total INTEGER NOT NULL,
    PRIMARY KEY (machine, status)
) STRICT, WITHOUT ROWID;
INSERT INTO "ended_counts" VALUES('load','FAILED',1);
INSERT INTO "ended_counts" VALUES('load','SUCCEEDED',1);
INSERT INTO "ended_counts" VALUES('pause','SUCCEEDED',2);
CREATE TABLE endings (
    execution INTEGER PRIMARY KEY,
    status TEXT NOT NULL,
    stopped_at INTEGER NOT NULL,
    error TEXT,
    cause TEXT,
    output TEXT
) STRICT;
INSERT INTO "endings" VALUES(1,'SUCCEEDED',1799098904651,NULL,NULL,'{"owner":"Zoé","all":[[1],{"seconds":0}]}');
INSERT INTO "endings" VALUES(2,'SUCCEEDED',1799098904513,NULL,NULL,'{"seconds":0}');
INSERT INTO "endings" VALUES(3,'FAILED',1799098904915,'Load.Broke','no column discount',NULL);
INSERT INTO "endings" VALUES(4,'SUCCEEDED',1799098904792,NULL,NULL,'{"seconds":0}');
CREATE TABLE executions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    machine TEXT NOT NULL,
    name TEXT NOT NULL,
    unique_id TEXT NOT NULL,
    definition INTEGER NOT NULL,
    role_arn TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    input TEXT NOT NULL,
    UNIQUE (machine, name)
) STRICT;
INSERT INTO "executions" VALUES(1,'load','succeeded','1db12da9-6db2-4b9d-bc39-ed5e4b56e6a8',2,'',1799098904513,'{"owner":"Zoé","tables":["users"],"pause":{"seconds":0}}');
INSERT INTO "executions" VALUES(2,'pause','21c5547a-9075-4d51-9ff1-c297bb2fc7ad','4519af1e-72fd-47b4-94ba-63b432684d56',1,'',1799098904513,'{"seconds":0}');
INSERT INTO "executions" VALUES(3,'load','failed','0ab58111-7fd0-435c-9c30-a1912b1d7b16',2,'',1799098904792,'{"owner":"Zoé","tables":["items","orders"],"pause":{"seconds":0}}');
INSERT INTO "executions" VALUES(4,'pause','476775dc-537e-4f60-9acb-030c3c394e6b','7f5f482b-7f2f-46b3-b7e6-7efa0e14b759',1,'',1799098904792,'{"seconds":0}');
INSERT INTO "executions" VALUES(5,'load','running','e5812541-0f76-4ac9-97f1-88ae5c4e397d',2,'',1799098905013,'{"owner":"Zoé","tables":["a","b","c","d"],"pause":{"seconds":2}}');
INSERT INTO "executions" VALUES(6,'pause','898a8032-b7e7-48ff-af0a-92c6ca68a72f','f41e6b05-a9ab-43c6-8f32-b476a7698e56',1,'',1799098905013,'{"seconds":2}');
CREATE TABLE frames (
    execution INTEGER NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    UNIQUE (execution, key)
) STRICT;
INSERT INTO "frames" VALUES(3,'/1.1.0/2.1.0/d','2');
INSERT INTO "frames" VALUES(3,'/1.1.0/2.1.1/d','"orders"');
INSERT INTO "frames" VALUES(3,'/1.1.0/2.1.1/t','{"state":"Copy","phase":{"Failed":{"Error":"Load.Broke","Cause":"no column discount"}},"entered_at":1799098904792,"retries":[],"visits":{"3":1},"last_event":25,"key_prefix":"a2.a0.a1.a1."}');
INSERT INTO "frames" VALUES(3,'/1.1.0/d','{"owner":"Zoé","tables":["items","orders"],"pause":{"seconds":0}}');
INSERT INTO "frames" VALUES(3,'/1.1.0/t','{"state":"Tables","phase":{"Failed":{"Error":"Load.Broke","Cause":"no column discount"}},"entered_at":1799098904792,"retries":[],"visits":{"2":1},"last_event":27,"fan_out":{"total":2,"concurrency":2,"tolerated":null,"next":2,"reached":2,"running":1,"failed_items":0},"key_prefix":"a2.a0."}');
INSERT INTO "frames" VALUES(3,'/1.1.1/d','{"seconds":0}');
INSERT INTO "frames" VALUES(3,'/d','{"owner":"Zoé","tables":["items","orders"],"pause":{"seconds":0}}');
INSERT INTO "frames" VALUES(3,'/t','{"state":"Both","phase":{"Failed":{"Error":"Load.Broke","Cause":"no column discount"}},"entered_at":1799098904792,"retries":[],"visits":{"0":1,"1":1},"last_event":28,"variables":{"owner":{"fingerprint":null}},"fan_out":{"total":2,"concurrency":10000,"tolerated":null,"next":2,"reached":2,"running":1,"failed_items":0}}');
INSERT INTO "frames" VALUES(3,'/vowner','"Zoé"');
INSERT INTO "frames" VALUES(5,'/1.1.0/2.1.0/d','3');
INSERT INTO "frames" VALUES(5,'/1.1.0/2.1.1/d','"b"');
INSERT INTO "frames" VALUES(5,'/1.1.0/2.1.1/t','{"state":"Copy","phase":{"Task":{"timeout_seconds":null,"heartbeat_seconds":null,"started_at":1799098905102}},"entered_at":1799098905013,"retries":[],"visits":{"3":1},"last_event":25,"key_prefix":"a2.a0.a1.a1."}');
INSERT INTO "frames" VALUES(5,'/1.1.0/2.1.2/d','"c"');
INSERT INTO "frames" VALUES(5,'/1.1.0/2.1.3/d','"d"');
INSERT INTO "frames" VALUES(5,'/1.1.0/d','{"owner":"Zoé","tables":["a","b","c","d"],"pause":{"seconds":2}}');
INSERT INTO "frames" VALUES(5,'/1.1.0/t','{"state":"Tables","phase":"FanOut","entered_at":1799098905013,"retries":[],"visits":{"2":1},"last_event":21,"fan_out":{"total":4,"concurrency":2,"tolerated":null,"next":3,"reached":3,"running":2,"failed_items":0},"key_prefix":"a2.a0."}');
INSERT INTO "frames" VALUES(5,'/1.1.1/d','{"owner":"Zoé","tables":["a","b","c","d"],"pause":{"seconds":2}}');
INSERT INTO "frames" VALUES(5,'/1.1.1/t','{"state":"Child","phase":{"Child":{"call":"SyncJson","timeout_seconds":null,"arn":"arn:aws:states:local:000000000000:execution:pause:898a8032-b7e7-48ff-af0a-92c6ca68a72f"}},"entered_at":1799098905013,"retries":[],"visits":{"4":1},"last_event":17,"key_prefix":"a2.a1."}');
INSERT INTO "frames" VALUES(5,'/d','{"owner":"Zoé","tables":["a","b","c","d"],"pause":{"seconds":2}}');
INSERT INTO "frames" VALUES(5,'/t','{"state":"Both","phase":"FanOut","entered_at":1799098905013,"retries":[],"visits":{"0":1,"1":1},"last_event":5,"variables":{"owner":{"fingerprint":null}},"fan_out":{"total":2,"concurrency":10000,"tolerated":null,"next":2,"reached":2,"running":2,"failed_items":0}}');
INSERT INTO "frames" VALUES(5,'/vowner','"Zoé"');
INSERT INTO "frames" VALUES(6,'/d','{"seconds":2}');
INSERT INTO "frames" VALUES(6,'/t','{"state":"Wait","phase":"Sleep","entered_at":1799098905013,"retries":[],"visits":{"0":1},"last_event":2}');
INSERT INTO "frames" VALUES(5,'/1.1.0/2.1.2/t','{"state":"Copy","phase":{"Task":{"timeout_seconds":null,"heartbeat_seconds":null,"started_at":null}},"entered_at":1799098905056,"retries":[],"visits":{"3":1},"last_event":24,"key_prefix":"a2.a0.a1.a2."}');
CREATE TABLE history (
    execution INTEGER NOT NULL,
    id INTEGER NOT NULL,
    previous_id INTEGER NOT NULL,
    time INTEGER NOT NULL,
    kind TEXT NOT NULL,
    details TEXT NOT NULL,
    UNIQUE (execution, id)
) STRICT;
INSERT INTO "history" VALUES(1,1,0,1799098904513,'ExecutionStarted','{"executionStartedEventDetails":{"input":"{\"owner\":\"Zoé\",\"tables\":[\"users\"],\"pause\":{\"seconds\":0}}","roleArn":""}}');
INSERT INTO "history" VALUES(1,2,0,1799098904513,'PassStateEntered','{"stateEnteredEventDetails":{"name":"Name","input":"{\"owner\":\"Zoé\",\"tables\":[\"users\"],\"pause\":{\"seconds\":0}}"}}');
INSERT INTO "history" VALUES(1,3,2,1799098904513,'PassStateExited','{"stateExitedEventDetails":{"name":"Name","output":"{\"owner\":\"Zoé\",\"tables\":[\"users\"],\"pause\":{\"seconds\":0}}","assignedVariables":{"owner":"\"Zoé\""}}}');
INSERT INTO "history" VALUES(1,4,3,1799098904513,'ParallelStateEntered','{"stateEnteredEventDetails":{"name":"Both","input":"{\"owner\":\"Zoé\",\"tables\":[\"users\"],\"pause\":{\"seconds\":0}}"}}');
INSERT INTO "history" VALUES(1,5,4,1799098904513,'ParallelStateStarted','{}');
INSERT INTO "history" VALUES(1,6,5,1799098904513,'MapStateEntered','{"stateEnteredEventDetails":{"name":"Tables","input":"{\"owner\":\"Zoé\",\"tables\":[\"users\"],\"pause\":{\"seconds\":0}}"}}');
INSERT INTO "history" VALUES(1,7,6,1799098904513,'MapStateStarted','{"mapStateStartedEventDetails":{"length":1}}');
INSERT INTO "history" VALUES(1,8,7,1799098904513,'MapIterationStarted','{"mapIterationStartedEventDetails":{"name":"Tables","index":0}}');
INSERT INTO "history" VALUES(1,9,5,1799098904513,'TaskStateEntered','{"stateEnteredEventDetails":{"name":"Child","input":"{\"owner\":\"Zoé\",\"tables\":[\"users\"],\"pause\":{\"seconds\":0}}"}}');
INSERT INTO "history" VALUES(1,10,9,1799098904513,'TaskScheduled','{"taskScheduledEventDetails":{"region":"local","parameters":"{\"StateMachineArn\":\"pause\",\"Input\":{\"seconds\":0}}","resourceType":"states","resource":"startExecution.sync:2"}}');
INSERT INTO "history" VALUES(1,11,10,1799098904513,'TaskStarted','{"taskStartedEventDetails":{"resourceType":"states","resource":"startExecution.sync:2"}}');
INSERT INTO "history" VALUES(1,12,8,1799098904513,'TaskStateEntered','{"stateEnteredEventDetails":{"name":"Copy","input":"\"users\""}}');
INSERT INTO "history" VALUES(1,13,12,1799098904513,'ActivityScheduled','{"activityScheduledEventDetails":{"resource":"Copy","input":"\"users\""}}');
INSERT INTO "history" VALUES(1,14,11,1799098904513,'TaskSubmitted','{"taskSubmittedEventDetails":{"output":"{\"ExecutionArn\":\"arn:aws:states:local:000000000000:execution:pause:21c5547a-9075-4d51-9ff1-c297bb2fc7ad\",\"StartDate\":1799098904513}","resourceType":"states","resource":"startExecution.sync:2"}}');
INSERT INTO "history" VALUES(1,15,14,1799098904513,'TaskSucceeded','{"taskSucceededEventDetails":{"output":"{\"ExecutionArn\":\"arn:aws:states:local:000000000000:execution:pause:21c5547a-9075-4d51-9ff1-c297bb2fc7ad\",\"Input\":{\"seconds\":0},\"InputDetails\":{\"Included\":true},\"Name\":\"21c5547a-9075-4d51-9ff1-c297bb2fc7ad\",\"StartDate\":1799098904513,\"StateMachineArn\":\"arn:aws:states:local:000000000000:stateMachine:pause\",\"StopDate\":1799098904513,\"Output\":{\"seconds\":0},\"OutputDetails\":{\"Included\":true},\"Status\":\"SUCCEEDED\"}","resourceType":"states","resource":"startExecution.sync:2"}}');
INSERT INTO "history" VALUES(1,16,15,1799098904513,'TaskStateExited','{"stateExitedEventDetails":{"name":"Child","output":"{\"seconds\":0}"}}');
INSERT INTO "history" VALUES(2,1,0,1799098904513,'ExecutionStarted','{"executionStartedEventDetails":{"input":"{\"seconds\":0}","roleArn":""}}');
INSERT INTO "history" VALUES(2,2,0,1799098904513,'WaitStateEntered','{"stateEnteredEventDetails":{"name":"Wait","input":"{\"seconds\":0}"}}');
INSERT INTO "history" VALUES(2,3,2,1799098904513,'WaitStateExited','{"stateExitedEventDetails":{"name":"Wait","output":"{\"seconds\":0}"}}');
INSERT INTO "history" VALUES(2,4,3,1799098904513,'ExecutionSucceeded','{"executionSucceededEventDetails":{"output":"{\"seconds\":0}"}}');
INSERT INTO "history" VALUES(1,17,13,1799098904601,'ActivityStarted','{"activityStartedEventDetails":{}}');
INSERT INTO "history" VALUES(1,18,17,1799098904651,'ActivitySucceeded','{"activitySucceededEventDetails":{"output":"1"}}');
INSERT INTO "history" VALUES(1,19,18,1799098904651,'TaskStateExited','{"stateExitedEventDetails":{"name":"Copy","output":"1"}}');
INSERT INTO "history" VALUES(1,20,19,1799098904651,'MapIterationSucceeded','{"mapIterationSucceededEventDetails":{"name":"Tables","index":0}}');
INSERT INTO "history" VALUES(1,21,20,1799098904651,'MapStateSucceeded','{}');
INSERT INTO "history" VALUES(1,22,21,1799098904651,'MapStateExited','{"stateExitedEventDetails":{"name":"Tables","output":"[1]"}}');
INSERT INTO "history" VALUES(1,23,22,1799098904651,'ParallelStateSucceeded','{}');
INSERT INTO "history" VALUES(1,24,23,1799098904651,'ParallelStateExited','{"stateExitedEventDetails":{"name":"Both","output":"[[1],{\"seconds\":0}]"}}');
INSERT INTO "history" VALUES(1,25,24,1799098904651,'PassStateEntered','{"stateEnteredEventDetails":{"name":"Report","input":"[[1],{\"seconds\":0}]"}}');
INSERT INTO "history" VALUES(1,26,25,1799098904651,'PassStateExited','{"stateExitedEventDetails":{"name":"Report","output":"{\"owner\":\"Zoé\",\"all\":[[1],{\"seconds\":0}]}"}}');
INSERT INTO "history" VALUES(1,27,26,1799098904651,'ExecutionSucceeded','{"executionSucceededEventDetails":{"output":"{\"owner\":\"Zoé\",\"all\":[[1],{\"seconds\":0}]}"}}');
INSERT INTO "history" VALUES(3,1,0,1799098904792,'ExecutionStarted','{"executionStartedEventDetails":{"input":"{\"owner\":\"Zoé\",\"tables\":[\"items\",\"orders\"],\"pause\":{\"seconds\":0}}","roleArn":""}}');
INSERT INTO "history" VALUES(3,2,0,1799098904792,'PassStateEntered','{"stateEnteredEventDetails":{"name":"Name","input":"{\"owner\":\"Zoé\",\"tables\":[\"items\",\"orders\"],\"pause\":{\"seconds\":0}}"}}');
INSERT INTO "history" VALUES(3,3,2,1799098904792,'PassStateExited','{"stateExitedEventDetails":{"name":"Name","output":"{\"owner\":\"Zoé\",\"tables\":[\"items\",\"orders\"],\"pause\":{\"seconds\":0}}","assignedVariables":{"owner":"\"Zoé\""}}}');
INSERT INTO "history" VALUES(3,4,3,1799098904792,'ParallelStateEntered','{"stateEnteredEventDetails":{"name":"Both","input":"{\"owner\":\"Zoé\",\"tables\":[\"items\",\"orders\"],\"pause\":{\"seconds\":0}}"}}');
INSERT INTO "history" VALUES(3,5,4,1799098904792,'ParallelStateStarted','{}');
INSERT INTO "history" VALUES(3,6,5,1799098904792,'MapStateEntered','{"stateEnteredEventDetails":{"name":"Tables","input":"{\"owner\":\"Zoé\",\"tables\":[\"items\",\"orders\"],\"pause\":{\"seconds\":0}}"}}');
INSERT INTO "history" VALUES(3,7,6,1799098904792,'MapStateStarted','{"mapStateStartedEventDetails":{"length":2}}');
INSERT INTO "history" VALUES(3,8,7,1799098904792,'MapIterationStarted','{"mapIterationStartedEventDetails":{"name":"Tables","index":0}}');
INSERT INTO "history" VALUES(3,9,7,1799098904792,'MapIterationStarted','{"mapIterationStartedEventDetails":{"name":"Tables","index":1}}');
INSERT INTO "history" VALUES(3,10,5,1799098904792,'TaskStateEntered','{"stateEnteredEventDetails":{"name":"Child","input":"{\"owner\":\"Zoé\",\"tables\":[\"items\",\"orders\"],\"pause\":{\"seconds\":0}}"}}');
INSERT INTO "history" VALUES(3,11,10,1799098904792,'TaskScheduled','{"taskScheduledEventDetails":{"region":"local","parameters":"{\"StateMachineArn\":\"pause\",\"Input\":{\"seconds\":0}}","resourceType":"states","resource":"startExecution.sync:2"}}');
INSERT INTO "history" VALUES(3,12,11,1799098904792,'TaskStarted','{"taskStartedEventDetails":{"resourceType":"states","resource":"startExecution.sync:2"}}');
INSERT INTO "history" VALUES(3,13,8,1799098904792,'TaskStateEntered','{"stateEnteredEventDetails":{"name":"Copy","input":"\"items\""}}');
INSERT INTO "history" VALUES(3,14,13,1799098904792,'ActivityScheduled','{"activityScheduledEventDetails":{"resource":"Copy","input":"\"items\""}}');
INSERT INTO "history" VALUES(3,15,9,1799098904792,'TaskStateEntered','{"stateEnteredEventDetails":{"name":"Copy","input":"\"orders\""}}');
INSERT INTO "history" VALUES(3,16,15,1799098904792,'ActivityScheduled','{"activityScheduledEventDetails":{"resource":"Copy","input":"\"orders\""}}');
INSERT INTO "history" VALUES(3,17,12,1799098904792,'TaskSubmitted','{"taskSubmittedEventDetails":{"output":"{\"ExecutionArn\":\"arn:aws:states:local:000000000000:execution:pause:476775dc-537e-4f60-9acb-030c3c394e6b\",\"StartDate\":1799098904792}","resourceType":"states","resource":"startExecution.sync:2"}}');
INSERT INTO "history" VALUES(3,18,17,1799098904792,'TaskSucceeded','{"taskSucceededEventDetails":{"output":"{\"ExecutionArn\":\"arn:aws:states:local:000000000000:execution:pause:476775dc-537e-4f60-9acb-030c3c394e6b\",\"Input\":{\"seconds\":0},\"InputDetails\":{\"Included\":true},\"Name\":\"476775dc-537e-4f60-9acb-030c3c394e6b\",\"StartDate\":1799098904792,\"StateMachineArn\":\"arn:aws:states:local:000000000000:stateMachine:pause\",\"StopDate\":1799098904792,\"Output\":{\"seconds\":0},\"OutputDetails\":{\"Included\":true},\"Status\":\"SUCCEEDED\"}","resourceType":"states","resource":"startExecution.sync:2"}}');
INSERT INTO "history" VALUES(3,19,18,1799098904792,'TaskStateExited','{"stateExitedEventDetails":{"name":"Child","output":"{\"seconds\":0}"}}');
INSERT INTO "history" VALUES(4,1,0,1799098904792,'ExecutionStarted','{"executionStartedEventDetails":{"input":"{\"seconds\":0}","roleArn":""}}');
INSERT INTO "history" VALUES(4,2,0,1799098904792,'WaitStateEntered','{"stateEnteredEventDetails":{"name":"Wait","input":"{\"seconds\":0}"}}');
INSERT INTO "history" VALUES(4,3,2,1799098904792,'WaitStateExited','{"stateExitedEventDetails":{"name":"Wait","output":"{\"seconds\":0}"}}');
INSERT INTO "history" VALUES(4,4,3,1799098904792,'ExecutionSucceeded','{"executionSucceededEventDetails":{"output":"{\"seconds\":0}"}}');
INSERT INTO "history" VALUES(3,20,14,1799098904854,'ActivityStarted','{"activityStartedEventDetails":{}}');
INSERT INTO "history" VALUES(3,21,20,1799098904876,'ActivitySucceeded','{"activitySucceededEventDetails":{"output":"2"}}');
INSERT INTO "history" VALUES(3,22,21,1799098904876,'TaskStateExited','{"stateExitedEventDetails":{"name":"Copy","output":"2"}}');
INSERT INTO "history" VALUES(3,23,22,1799098904876,'MapIterationSucceeded','{"mapIterationSucceededEventDetails":{"name":"Tables","index":0}}');
INSERT INTO "history" VALUES(3,24,16,1799098904904,'ActivityStarted','{"activityStartedEventDetails":{}}');
INSERT INTO "history" VALUES(3,25,24,1799098904915,'ActivityFailed','{"activityFailedEventDetails":{"error":"Load.Broke","cause":"no column discount"}}');
INSERT INTO "history" VALUES(3,26,25,1799098904915,'MapIterationFailed','{"mapIterationFailedEventDetails":{"name":"Tables","index":1}}');
INSERT INTO "history" VALUES(3,27,26,1799098904915,'MapStateFailed','{}');
INSERT INTO "history" VALUES(3,28,27,1799098904915,'ParallelStateFailed','{}');
INSERT INTO "history" VALUES(3,29,28,1799098904915,'ExecutionFailed','{"executionFailedEventDetails":{"error":"Load.Broke","cause":"no column discount"}}');
INSERT INTO "history" VALUES(5,1,0,1799098905013,'ExecutionStarted','{"executionStartedEventDetails":{"input":"{\"owner\":\"Zoé\",\"tables\":[\"a\",\"b\",\"c\",\"d\"],\"pause\":{\"seconds\":2}}","roleArn":""}}');
INSERT INTO "history" VALUES(5,2,0,1799098905013,'PassStateEntered','{"stateEnteredEventDetails":{"name":"Name","input":"{\"owner\":\"Zoé\",\"tables\":[\"a\",\"b\",\"c\",\"d\"],\"pause\":{\"seconds\":2}}"}}');
INSERT INTO "history" VALUES(5,3,2,1799098905013,'PassStateExited','{"stateExitedEventDetails":{"name":"Name","output":"{\"owner\":\"Zoé\",\"tables\":[\"a\",\"b\",\"c\",\"d\"],\"pause\":{\"seconds\":2}}","assignedVariables":{"owner":"\"Zoé\""}}}');
INSERT INTO "history" VALUES(5,4,3,1799098905013,'ParallelStateEntered','{"stateEnteredEventDetails":{"name":"Both","input":"{\"owner\":\"Zoé\",\"tables\":[\"a\",\"b\",\"c\",\"d\"],\"pause\":{\"seconds\":2}}"}}');
INSERT INTO "history" VALUES(5,5,4,1799098905013,'ParallelStateStarted','{}');
INSERT INTO "history" VALUES(5,6,5,1799098905013,'MapStateEntered','{"stateEnteredEventDetails":{"name":"Tables","input":"{\"owner\":\"Zoé\",\"tables\":[\"a\",\"b\",\"c\",\"d\"],\"pause\":{\"seconds\":2}}"}}');
INSERT INTO "history" VALUES(5,7,6,1799098905013,'MapStateStarted','{"mapStateStartedEventDetails":{"length":4}}');
INSERT INTO "history" VALUES(5,8,7,1799098905013,'MapIterationStarted','{"mapIterationStartedEventDetails":{"name":"Tables","index":0}}');
INSERT INTO "history" VALUES(5,9,7,1799098905013,'MapIterationStarted','{"mapIterationStartedEventDetails":{"name":"Tables","index":1}}');
INSERT INTO "history" VALUES(5,10,5,1799098905013,'TaskStateEntered','{"stateEnteredEventDetails":{"name":"Child","input":"{\"owner\":\"Zoé\",\"tables\":[\"a\",\"b\",\"c\",\"d\"],\"pause\":{\"seconds\":2}}"}}');
INSERT INTO "history" VALUES(5,11,10,1799098905013,'TaskScheduled','{"taskScheduledEventDetails":{"region":"local","parameters":"{\"StateMachineArn\":\"pause\",\"Input\":{\"seconds\":2}}","resourceType":"states","resource":"startExecution.sync:2"}}');
INSERT INTO "history" VALUES(5,12,11,1799098905013,'TaskStarted','{"taskStartedEventDetails":{"resourceType":"states","resource":"startExecution.sync:2"}}');
INSERT INTO "history" VALUES(5,13,8,1799098905013,'TaskStateEntered','{"stateEnteredEventDetails":{"name":"Copy","input":"\"a\""}}');
INSERT INTO "history" VALUES(5,14,13,1799098905013,'ActivityScheduled','{"activityScheduledEventDetails":{"resource":"Copy","input":"\"a\""}}');
INSERT INTO "history" VALUES(5,15,9,1799098905013,'TaskStateEntered','{"stateEnteredEventDetails":{"name":"Copy","input":"\"b\""}}');
INSERT INTO "history" VALUES(5,16,15,1799098905013,'ActivityScheduled','{"activityScheduledEventDetails":{"resource":"Copy","input":"\"b\""}}');
INSERT INTO "history" VALUES(5,17,12,1799098905013,'TaskSubmitted','{"taskSubmittedEventDetails":{"output":"{\"ExecutionArn\":\"arn:aws:states:local:000000000000:execution:pause:898a8032-b7e7-48ff-af0a-92c6ca68a72f\",\"StartDate\":1799098905013}","resourceType":"states","resource":"startExecution.sync:2"}}');
INSERT INTO "history" VALUES(6,1,0,1799098905013,'ExecutionStarted','{"executionStartedEventDetails":{"input":"{\"seconds\":2}","roleArn":""}}');
INSERT INTO "history" VALUES(6,2,0,1799098905013,'WaitStateEntered','{"stateEnteredEventDetails":{"name":"Wait","input":"{\"seconds\":2}"}}');
INSERT INTO "history" VALUES(5,18,14,1799098905045,'ActivityStarted','{"activityStartedEventDetails":{}}');
INSERT INTO "history" VALUES(5,19,18,1799098905056,'ActivitySucceeded','{"activitySucceededEventDetails":{"output":"3"}}');
INSERT INTO "history" VALUES(5,20,19,1799098905056,'TaskStateExited','{"stateExitedEventDetails":{"name":"Copy","output":"3"}}');
INSERT INTO "history" VALUES(5,21,20,1799098905056,'MapIterationSucceeded','{"mapIterationSucceededEventDetails":{"name":"Tables","index":0}}');
INSERT INTO "history" VALUES(5,22,21,1799098905056,'MapIterationStarted','{"mapIterationStartedEventDetails":{"name":"Tables","index":2}}');
INSERT INTO "history" VALUES(5,23,22,1799098905056,'TaskStateEntered','{"stateEnteredEventDetails":{"name":"Copy","input":"\"c\""}}');
INSERT INTO "history" VALUES(5,24,23,1799098905056,'ActivityScheduled','{"activityScheduledEventDetails":{"resource":"Copy","input":"\"c\""}}');
INSERT INTO "history" VALUES(5,25,16,1799098905102,'ActivityStarted','{"activityStartedEventDetails":{}}');
CREATE TABLE last_writer (
    id INTEGER PRIMARY KEY,
    drawn INTEGER NOT NULL
) STRICT;
INSERT INTO "last_writer" VALUES(1,0);
CREATE TABLE machines (
    name TEXT PRIMARY KEY,
    definition INTEGER NOT NULL,
    role_arn TEXT NOT NULL,
    created_at INTEGER NOT NULL
, deleting INTEGER NOT NULL DEFAULT 0, file TEXT) STRICT, WITHOUT ROWID;
INSERT INTO "machines" VALUES('load',2,'',1799098904253,0,NULL);
INSERT INTO "machines" VALUES('pause',1,'',1799098904207,0,NULL);
CREATE TABLE migrations (version INTEGER PRIMARY KEY) STRICT;
INSERT INTO "migrations" VALUES(1);
INSERT INTO "migrations" VALUES(2);
INSERT INTO "migrations" VALUES(3);
INSERT INTO "migrations" VALUES(4);
INSERT INTO "migrations" VALUES(5);
INSERT INTO "migrations" VALUES(6);
INSERT INTO "migrations" VALUES(7);
INSERT INTO "migrations" VALUES(8);
INSERT INTO "migrations" VALUES(9);
INSERT INTO "migrations" VALUES(10);
INSERT INTO "migrations" VALUES(11);
INSERT INTO "migrations" VALUES(12);
CREATE TABLE notes (
    execution INTEGER NOT NULL,
    task_key TEXT NOT NULL,
    note TEXT NOT NULL,
    UNIQUE (execution, task_key)
) STRICT;
CREATE TABLE pulse (
    id INTEGER PRIMARY KEY,
    time INTEGER NOT NULL
) STRICT;
INSERT INTO "pulse" VALUES(1,1799098904854);
CREATE TABLE redrives (
    execution INTEGER NOT NULL,
    number INTEGER NOT NULL,
    time INTEGER NOT NULL,
    client_token TEXT,
    PRIMARY KEY (execution, number)
) STRICT, WITHOUT ROWID;
CREATE TABLE run_rows (
    execution INTEGER PRIMARY KEY,
    total INTEGER NOT NULL
) STRICT;
CREATE TABLE schedules (
    machine TEXT NOT NULL,
    name TEXT NOT NULL,
    cron TEXT NOT NULL,
    time_zone TEXT NOT NULL,
    enabled INTEGER NOT NULL,
    allows_overlap INTEGER NOT NULL,
    catches_up INTEGER NOT NULL,
    file TEXT,
    next_at INTEGER,
    last_at INTEGER,
    skip_reason TEXT,
    input TEXT NOT NULL,
    UNIQUE (machine, name)
) STRICT;
INSERT INTO "schedules" VALUES('load','far-off','cron(30 2 1 7 ? 2099)','Asia/Tokyo',1,1,1,NULL,4086523800000,NULL,NULL,'{"full":true}');
CREATE TABLE sessions (
    id BLOB PRIMARY KEY,
    basis BLOB NOT NULL,
    name TEXT NOT NULL,
    may_operate INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;
CREATE TABLE setbacks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    execution INTEGER NOT NULL,
    key TEXT NOT NULL,
    time INTEGER NOT NULL,
    error TEXT,
    cause TEXT
) STRICT;
INSERT INTO "setbacks" VALUES(1,3,'a2.a0.a1.a1.a1',1799098904915,'Load.Broke','no column discount');
INSERT INTO "setbacks" VALUES(2,3,'a2.a0.a1',1799098904915,'Load.Broke','no column discount');
INSERT INTO "setbacks" VALUES(3,3,'a2',1799098904915,'Load.Broke','no column discount');
CREATE TABLE sightings (
    activity TEXT NOT NULL,
    worker TEXT NOT NULL,
    name TEXT NOT NULL,
    seen_at INTEGER NOT NULL,
    PRIMARY KEY (worker, activity)
) STRICT, WITHOUT ROWID;
INSERT INTO "sightings" VALUES('Copy','','',1799098904743);
CREATE TABLE statuses (
    execution INTEGER PRIMARY KEY,
    machine TEXT NOT NULL,
    status TEXT NOT NULL,
    stopped_at INTEGER
, job_digest INTEGER, stands INTEGER NOT NULL DEFAULT 0, made_good_by INTEGER) STRICT, WITHOUT ROWID;
INSERT INTO "statuses" VALUES(1,'load','SUCCEEDED',1799098904651,7564298273546834662,0,NULL);
INSERT INTO "statuses" VALUES(2,'pause','SUCCEEDED',1799098904513,-8261944645725875854,0,NULL);
INSERT INTO "statuses" VALUES(3,'load','FAILED',1799098904915,-828937948225407332,1,NULL);
INSERT INTO "statuses" VALUES(4,'pause','SUCCEEDED',1799098904792,-8261944645725875854,0,NULL);
INSERT INTO "statuses" VALUES(5,'load','RUNNING',NULL,-5756694082573181601,0,NULL);
INSERT INTO "statuses" VALUES(6,'pause','RUNNING',NULL,-3853316997746528316,0,NULL);
CREATE TABLE store_checks (
    folded TEXT PRIMARY KEY,
    stamp INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
CREATE TABLE store_statuses (
    folded TEXT NOT NULL,
    is_local INTEGER NOT NULL,
    environment TEXT NOT NULL,
    name TEXT NOT NULL,
    status TEXT NOT NULL,
    checked_at INTEGER,
    succeeded_at INTEGER,
    reported_at INTEGER NOT NULL,
    answers INTEGER NOT NULL,
    message TEXT,
    PRIMARY KEY (folded, is_local, environment)
) STRICT;
CREATE TABLE tags (
    resource TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (resource, key)
) STRICT, WITHOUT ROWID;
INSERT INTO "tags" VALUES('arn:aws:states:local:000000000000:stateMachine:load','team','sales');
CREATE TABLE task_rows (
    execution INTEGER NOT NULL,
    task_key TEXT NOT NULL,
    total INTEGER NOT NULL,
    PRIMARY KEY (execution, task_key)
) STRICT, WITHOUT ROWID;
CREATE TABLE tasks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    execution INTEGER NOT NULL,
    thread TEXT NOT NULL,
    activity TEXT NOT NULL,
    key TEXT NOT NULL,
    state TEXT NOT NULL,
    secret BLOB,
    input TEXT NOT NULL, worker_name TEXT, worker_id TEXT, delivered INTEGER NOT NULL DEFAULT 0, lease_until INTEGER, lease_millis INTEGER, excused_until INTEGER, repeatable INTEGER NOT NULL DEFAULT 0, repeats INTEGER NOT NULL DEFAULT 0, returned_at INTEGER, scheduled_at INTEGER NOT NULL DEFAULT 0, heard_at INTEGER, progress TEXT,
    UNIQUE (execution, thread)
) STRICT;
INSERT INTO "tasks" VALUES(5,5,'/1.1.0/2.1.1/','Copy','e5812541-0f76-4ac9-97f1-88ae5c4e397d/1.1.0/2.1.1/3.1','Copy',X'1D760E662F83F75E2943B859EA37AAA455742548F208799248FBF1D833224DFE','"b"',NULL,NULL,0,1799098925102,NULL,NULL,0,0,NULL,1799098905013,1799098905102,NULL);
INSERT INTO "tasks" VALUES(6,5,'/1.1.0/2.1.2/','Copy','e5812541-0f76-4ac9-97f1-88ae5c4e397d/1.1.0/2.1.2/3.1','Copy',NULL,'"c"',NULL,NULL,0,NULL,NULL,NULL,0,0,NULL,1799098905056,NULL,NULL);
CREATE TABLE timers (
    execution INTEGER NOT NULL,
    name TEXT NOT NULL,
    due INTEGER NOT NULL,
    PRIMARY KEY (execution, name)
) STRICT, WITHOUT ROWID;
INSERT INTO "timers" VALUES(6,'/',1799098907013);
CREATE TABLE visits (
    execution INTEGER NOT NULL,
    key TEXT NOT NULL,
    thread TEXT NOT NULL,
    state TEXT NOT NULL,
    status INTEGER NOT NULL,
    entered_at INTEGER NOT NULL,
    changed_at INTEGER NOT NULL,
    started_at INTEGER,
    due_at INTEGER,
    input_event INTEGER,
    task_event INTEGER,
    result_event INTEGER,
    output_event INTEGER,
    threads INTEGER,
    ended_threads INTEGER,
    child TEXT,
    input_start TEXT,
    output_start TEXT,
    PRIMARY KEY (execution, key)
) STRICT, WITHOUT ROWID;
INSERT INTO "visits" VALUES(1,'a1','/','Name',6,1799098904513,1799098904513,NULL,NULL,2,NULL,NULL,3,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "visits" VALUES(1,'a2','/','Both',6,1799098904513,1799098904651,NULL,NULL,4,NULL,NULL,24,2,2,NULL,NULL,NULL);
INSERT INTO "visits" VALUES(1,'a2.a0.a1','/1.1.0/','Tables',6,1799098904513,1799098904651,NULL,NULL,6,NULL,NULL,22,1,1,NULL,'{"owner":"Zoé","tables":["users"],"pause":{"seconds":0}}',NULL);
INSERT INTO "visits" VALUES(1,'a2.a0.a1.a0.a1','/1.1.0/2.1.0/','Copy',6,1799098904513,1799098904651,1799098904601,NULL,12,13,18,19,NULL,NULL,NULL,'"users"',NULL);
INSERT INTO "visits" VALUES(1,'a2.a1.a1','/1.1.1/','Child',6,1799098904513,1799098904513,NULL,NULL,9,10,15,16,NULL,NULL,'arn:aws:states:local:000000000000:execution:pause:21c5547a-9075-4d51-9ff1-c297bb2fc7ad','{"owner":"Zoé","tables":["users"],"pause":{"seconds":0}}',NULL);
INSERT INTO "visits" VALUES(1,'a3','/','Report',6,1799098904651,1799098904651,NULL,NULL,25,NULL,NULL,26,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "visits" VALUES(2,'a1','/','Wait',6,1799098904513,1799098904513,NULL,NULL,2,NULL,NULL,3,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "visits" VALUES(3,'a1','/','Name',6,1799098904792,1799098904792,NULL,NULL,2,NULL,NULL,3,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "visits" VALUES(3,'a2','/','Both',0,1799098904792,1799098904915,NULL,NULL,4,NULL,NULL,NULL,2,2,NULL,NULL,NULL);
INSERT INTO "visits" VALUES(3,'a2.a0.a1','/1.1.0/','Tables',0,1799098904792,1799098904915,NULL,NULL,6,NULL,NULL,NULL,2,2,NULL,'{"owner":"Zoé","tables":["items","orders"],"pause":{"seconds":0}}',NULL);
INSERT INTO "visits" VALUES(3,'a2.a0.a1.a0.a1','/1.1.0/2.1.0/','Copy',6,1799098904792,1799098904876,1799098904854,NULL,13,14,21,22,NULL,NULL,NULL,'"items"',NULL);
INSERT INTO "visits" VALUES(3,'a2.a0.a1.a1.a1','/1.1.0/2.1.1/','Copy',0,1799098904792,1799098904915,1799098904904,NULL,15,16,NULL,NULL,NULL,NULL,NULL,'"orders"',NULL);
INSERT INTO "visits" VALUES(3,'a2.a1.a1','/1.1.1/','Child',6,1799098904792,1799098904792,NULL,NULL,10,11,18,19,NULL,NULL,'arn:aws:states:local:000000000000:execution:pause:476775dc-537e-4f60-9acb-030c3c394e6b','{"owner":"Zoé","tables":["items","orders"],"pause":{"seconds":0}}',NULL);
INSERT INTO "visits" VALUES(4,'a1','/','Wait',6,1799098904792,1799098904792,NULL,NULL,2,NULL,NULL,3,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "visits" VALUES(5,'a1','/','Name',6,1799098905013,1799098905013,NULL,NULL,2,NULL,NULL,3,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "visits" VALUES(5,'a2','/','Both',1,1799098905013,1799098905013,NULL,NULL,4,NULL,NULL,NULL,2,0,NULL,NULL,NULL);
INSERT INTO "visits" VALUES(5,'a2.a0.a1','/1.1.0/','Tables',1,1799098905013,1799098905056,NULL,NULL,6,NULL,NULL,NULL,4,1,NULL,'{"owner":"Zoé","tables":["a","b","c","d"],"pause":{"seconds":2}}',NULL);
INSERT INTO "visits" VALUES(5,'a2.a0.a1.a0.a1','/1.1.0/2.1.0/','Copy',6,1799098905013,1799098905056,1799098905045,NULL,13,14,19,20,NULL,NULL,NULL,'"a"',NULL);
INSERT INTO "visits" VALUES(5,'a2.a0.a1.a1.a1','/1.1.0/2.1.1/','Copy',1,1799098905013,1799098905102,1799098905102,NULL,15,16,NULL,NULL,NULL,NULL,NULL,'"b"',NULL);
INSERT INTO "visits" VALUES(5,'a2.a0.a1.a2.a1','/1.1.0/2.1.2/','Copy',3,1799098905056,1799098905056,NULL,NULL,23,24,NULL,NULL,NULL,NULL,NULL,'"c"',NULL);
INSERT INTO "visits" VALUES(5,'a2.a1.a1','/1.1.1/','Child',1,1799098905013,1799098905013,NULL,NULL,10,11,NULL,NULL,NULL,NULL,'arn:aws:states:local:000000000000:execution:pause:898a8032-b7e7-48ff-af0a-92c6ca68a72f','{"owner":"Zoé","tables":["a","b","c","d"],"pause":{"seconds":2}}',NULL);
INSERT INTO "visits" VALUES(6,'a1','/','Wait',1,1799098905013,1799098905013,NULL,1799098907013,2,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE workers (
    id TEXT PRIMARY KEY,
    first_seen_at INTEGER NOT NULL,
    seen_at INTEGER NOT NULL,
    description TEXT
) STRICT;
CREATE INDEX tasks_on_offer ON tasks (activity, id) WHERE secret IS NULL;
CREATE INDEX timers_by_due ON timers (due);
CREATE INDEX machines_being_deleted ON machines (name) WHERE deleting = 1;
CREATE INDEX machines_by_definition ON machines (definition);
CREATE INDEX executions_by_definition ON executions (definition);
CREATE INDEX statuses_by_machine ON statuses (machine, execution);
CREATE INDEX statuses_by_status ON statuses (machine, status, execution);
CREATE INDEX statuses_by_end ON statuses (stopped_at) WHERE stopped_at IS NOT NULL;
CREATE INDEX statuses_by_machine_and_end ON statuses (machine, stopped_at, execution) WHERE stopped_at IS NOT NULL;
CREATE INDEX children_awaited ON children (parent, thread) WHERE thread IS NOT NULL;
CREATE INDEX tasks_held ON tasks (lease_until) WHERE secret IS NOT NULL;
CREATE INDEX schedules_by_next ON schedules (next_at) WHERE next_at IS NOT NULL;
CREATE INDEX store_statuses_by_environment ON store_statuses (environment, reported_at);
CREATE INDEX store_statuses_by_age ON store_statuses (reported_at);
CREATE INDEX sessions_by_expiry ON sessions (expires_at);
CREATE INDEX workers_by_age ON workers (seen_at);
CREATE INDEX sightings_by_age ON sightings (seen_at);
CREATE INDEX visits_by_status ON visits (execution, status, state, key) WHERE key <> '';
CREATE INDEX setbacks_by_execution ON setbacks (execution, id);
CREATE INDEX setbacks_by_visit ON setbacks (execution, key, id);
CREATE INDEX standing_failures ON statuses ((execution + 0)) WHERE stands = 1;
CREATE INDEX standing_failures_by_machine ON statuses ((machine || ''), (execution + 0)) WHERE stands = 1;
CREATE INDEX standing_failures_by_job ON statuses (job_digest) WHERE stands <> 0;
CREATE INDEX failures_made_good ON statuses (made_good_by, (execution + 0)) WHERE made_good_by IS NOT NULL;
CREATE INDEX statuses_of_all_machines ON statuses ((status || ''), (execution + 0));
CREATE INDEX executions_by_name ON executions ((name || ''), (id + 0));
CREATE INDEX executions_by_start ON executions (started_at, (id + 0));
CREATE INDEX schedules_skipped ON schedules (last_at) WHERE skip_reason IS NOT NULL;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('definitions',2);
INSERT INTO "sqlite_sequence" VALUES('executions',6);
INSERT INTO "sqlite_sequence" VALUES('tasks',6);
INSERT INTO "sqlite_sequence" VALUES('setbacks',3);
COMMIT;
