use std::{fs, time::Duration};

use jiff::{SignedDuration, Timestamp};
use protocol::*;
use serde_json::{Value, json};
use states::{MachineFolder, Server};
use tempfile::TempDir;

use super::{
    super::Storage,
    orchestrator::{Orchestrator, one_task, options, success},
};

const MACHINE: &str = "arn:aws:states:local:000000000000:stateMachine:machine";
pub(crate) const EACH_SECOND: &str = "* * * * * *";
/// Fires during a test only after an [`outage`].
const DAILY_IN_2020: &str = "cron(0 0 * * ? 2020,2999)";

pub(crate) fn put(name: &str, cron: &str) -> PutSchedule {
    PutSchedule {
        state_machine_arn: MACHINE.into(),
        name: name.into(),
        cron: cron.into(),
        ..Default::default()
    }
}

pub(crate) fn answering(result: &str) -> Value {
    json!({ "StartAt": "A", "States": { "A": { "Type": "Pass", "Result": result, "End": true } } })
}

fn time(text: &str) -> EpochTime {
    EpochTime(text.parse().unwrap())
}

/// Leaves the database as if no orchestrator had run since 2019.
async fn outage(states: Orchestrator, more_sql: &str) -> Storage {
    let storage = states.stop().await;
    let due = time("2020-01-01T00:00Z").0.as_millisecond();
    let sql = format!("UPDATE schedules SET next_at = {due} WHERE next_at IS NOT NULL; {more_sql}");
    storage.execute(&sql).await;
    storage
}

async fn list(states: &Orchestrator) -> Vec<Schedule> {
    states.call(ListSchedules::default()).await.schedules
}

/// Waits until a schedule's last firing is as wanted.
pub(crate) async fn firing(
    states: &Orchestrator,
    name: &str,
    wanted: impl Fn(&Firing) -> bool,
) -> Firing {
    let wait = async {
        loop {
            let schedule = list(states).await.into_iter().find(|found| found.name == name);
            if let Some(firing) = schedule.unwrap().last_firing.filter(&wanted) {
                return firing;
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), wait).await.unwrap()
}

fn folder(files: &[(&str, Value)]) -> MachineFolder {
    let folder = TempDir::new().unwrap();
    for (name, content) in files {
        fs::write(folder.path().join(name), content.to_string()).unwrap();
    }
    MachineFolder::read(folder.path(), 10_000).unwrap()
}

async fn load(storage: Storage, files: &[(&str, Value)]) -> Orchestrator {
    let server = Server::bind(options(&storage)).await.unwrap();
    Orchestrator::serve(server.load(folder(files)).await.unwrap(), storage)
}

async fn run(states: &Orchestrator, machine: &str) -> DescribeExecutionOutput {
    let state_machine_arn = MACHINE.replace(":machine", &format!(":{machine}"));
    let start = StartExecution { state_machine_arn, ..Default::default() };
    states.ended(&states.call(start).await.execution_arn).await
}

#[tokio::test]
async fn schedules_are_put_listed_in_pages_and_deleted() {
    let states = Orchestrator::new().await;
    states.create(&answering("a")).await;
    let zoned = PutSchedule { time_zone: Some("Asia/Tokyo".into()), ..put("b", DAILY_IN_2020) };
    let b = states.call(zoned).await;
    assert_eq!(b.next_date, Some(time("2999-01-01T00:00+09")));
    let a = states.call(PutSchedule { enabled: Some(false), ..put("a", EACH_SECOND) }).await;
    assert_eq!((a.next_date, &*a.time_zone, &*a.input), (None, "UTC", "{}"));

    let page = |next_token| ListSchedules {
        state_machine_arn: Some(MACHINE.into()),
        max_results: Some(1),
        next_token,
    };
    let first = states.call(page(None)).await;
    let second = states.call(page(first.next_token)).await;
    assert_eq!([first.schedules, second.schedules].concat(), [a, b.clone()]);
    assert_eq!(second.next_token, None);
    let other = ListSchedules { state_machine_arn: Some(format!("{MACHINE}2")), ..page(None) };
    assert_eq!(states.call(other).await.schedules, []);

    for _ in 0..2 {
        states.call(DeleteSchedule { state_machine_arn: MACHINE.into(), name: "a".into() }).await;
    }
    assert_eq!(list(&states).await, [b]);
}

#[tokio::test]
async fn a_wrong_schedule_is_refused() {
    let states = Orchestrator::new().await;
    let daily = || put("a", "@daily");
    assert_eq!(states.refusal(daily()).await, code::STATE_MACHINE_DOES_NOT_EXIST);
    states.create(&answering("a")).await;
    for (request, code) in [
        (put("a", "0 0 30 2 *"), code::VALIDATION),
        (put("a", "cron(0 0 * * ? 2020)"), code::VALIDATION),
        (put(&"a".repeat(64), "@daily"), code::INVALID_NAME),
        (PutSchedule { time_zone: Some("Mars".into()), ..daily() }, code::VALIDATION),
        (PutSchedule { input: Some("{".into()), ..daily() }, code::INVALID_EXECUTION_INPUT),
    ] {
        assert_eq!(states.refusal(request).await, code);
    }
    assert_eq!(list(&states).await, []);
}

#[tokio::test]
async fn a_schedule_skips_while_its_machine_runs_unless_it_may_overlap() {
    let states = Orchestrator::new().await;
    states.create(&one_task(json!({}))).await;
    states.call(PutSchedule { input: Some("[1]".into()), ..put("often", EACH_SECOND) }).await;
    let first = states.take().await;
    assert_eq!(first.input.as_deref(), Some("[1]"));
    let skipped = firing(&states, "often", |firing| firing.execution_arn.is_none()).await;
    let reason = skipped.skip_reason.unwrap();
    assert!(reason.contains("often-20") && reason.ends_with("Z is still running"), "{reason}");

    states.call(success(&first, "1")).await;
    states.take().await;
    states.call(PutSchedule { overlap: Some(Overlap::Allow), ..put("often", EACH_SECOND) }).await;
    assert_eq!(states.take().await.input.as_deref(), Some("{}"));
}

#[tokio::test]
async fn after_an_outage_a_schedule_catches_up_once_or_skips() {
    let states = Orchestrator::new().await;
    states.create(&answering("a")).await;
    states.call(put("catches", DAILY_IN_2020)).await;
    let skips = PutSchedule { missed_runs: Some(MissedRuns::Skip), ..put("skips", DAILY_IN_2020) };
    states.call(skips).await;

    let states = Orchestrator::open(outage(states, "").await).await;
    let caught = firing(&states, "catches", |_| true).await;
    assert_eq!(caught.scheduled_date, time("2020-12-31T00:00Z"));
    let execution = states.ended(&caught.execution_arn.unwrap()).await;
    assert_eq!(execution.name, "catches-20201231T000000Z");
    let earlier = execution.execution_arn.replace("1231T", "1230T");
    let earlier = DescribeExecution { execution_arn: earlier, included_data: None };
    assert_eq!(states.refusal(earlier).await, code::EXECUTION_DOES_NOT_EXIST);
    assert!(firing(&states, "skips", |_| true).await.skip_reason.unwrap().contains("missed"));

    let before = list(&states).await;
    assert!(before.iter().all(|schedule| schedule.next_date == Some(time("2999-01-01T00:00Z"))));
    assert_eq!(list(&states.crash().await).await, before);
}

#[tokio::test]
async fn a_firing_that_is_a_little_late_was_not_missed() {
    let states = Orchestrator::new().await;
    states.create(&answering("a")).await;
    let recent = Timestamp::now().checked_sub(SignedDuration::from_secs(2)).unwrap();
    let cron = recent.strftime("%S %M %H * * *").to_string();
    states.call(PutSchedule { missed_runs: Some(MissedRuns::Skip), ..put("late", &cron) }).await;
    let states = Orchestrator::open(outage(states, "").await).await;
    assert_eq!(firing(&states, "late", |_| true).await.skip_reason, None);
}

#[tokio::test]
async fn a_schedule_in_an_unknown_zone_says_why_and_holds_up_no_other() {
    let states = Orchestrator::new().await;
    states.create(&answering("a")).await;
    for name in ["a", "b"] {
        states.call(put(name, DAILY_IN_2020)).await;
    }
    let damage = "UPDATE schedules SET time_zone = 'Mars' WHERE name = 'a'";
    let states = Orchestrator::open(outage(states, damage).await).await;
    assert_eq!(firing(&states, "b", |_| true).await.skip_reason, None);
    assert!(firing(&states, "a", |_| true).await.skip_reason.unwrap().contains("not a time zone"));
}

#[tokio::test]
async fn deleting_a_machine_deletes_its_schedules_and_others_go_on() {
    let states = Orchestrator::new().await;
    let state_machine_arn = states.create(&answering("a")).await;
    let definition = answering("b").to_string();
    let other = CreateStateMachine { name: "other".into(), definition, ..Default::default() };
    let other = states.call(other).await.state_machine_arn;
    states.call(put("deleted", EACH_SECOND)).await;
    states.call(DeleteStateMachine { state_machine_arn }).await;
    states.call(PutSchedule { state_machine_arn: other, ..put("kept", EACH_SECOND) }).await;
    assert_eq!(firing(&states, "kept", |_| true).await.skip_reason, None);
    assert_eq!(list(&states).await.len(), 1);
}

#[tokio::test]
async fn the_folder_rules_what_came_from_it_and_nothing_else() {
    let named = |name: &str, cron: &str| json!({ "Name": name, "Cron": cron });
    let schedules = ["changed", "kept", "removed"].map(|name| named(name, DAILY_IN_2020));
    let files = [
        ("machine.json", answering("old")),
        ("machine.schedules.json", json!(schedules)),
        ("gone.asl.json", answering("gone")),
        ("gone.schedules.json", json!({ "Cron": DAILY_IN_2020 })),
    ];
    let states = load(Storage::new().await, &files).await;
    states.call(put("by-api", DAILY_IN_2020)).await;
    let past = run(&states, "gone").await;

    let schedules = json!([named("changed", "cron(0 0 * * ? 2020,2998)"), schedules[1]]);
    let files = [("machine.json", answering("new")), ("machine.schedules.json", schedules)];
    let states = load(outage(states, "").await, &files).await;
    let kept = firing(&states, "kept", |_| true).await.execution_arn.unwrap();
    assert_eq!(states.ended(&kept).await.output.unwrap(), r#""new""#);
    let removed =
        DescribeExecution { execution_arn: kept.replace(":kept", ":removed"), included_data: None };
    assert_eq!(states.refusal(removed).await, code::EXECUTION_DOES_NOT_EXIST);
    let listed = list(&states).await;
    let listed = listed.iter().map(|s| (&*s.name, s.file.as_deref(), s.last_firing.is_some()));
    let file = Some("machine.schedules.json");
    assert_eq!(
        Vec::from_iter(listed),
        [("by-api", None, true), ("changed", file, false), ("kept", file, true)]
    );
    assert_eq!(states.ended(&past.execution_arn).await.output, past.output);
    assert_eq!(run(&states, "gone").await.output, past.output);
}

#[tokio::test]
async fn times_that_have_all_passed_stop_a_load_only_when_they_are_new() {
    let files = |result, cron| {
        [("machine.json", answering(result)), ("machine.schedules.json", json!({ "Cron": cron }))]
    };
    let expired = "cron(0 0 * * ? 2020)";
    let storage = load(Storage::new().await, &files("old", DAILY_IN_2020)).await.stop().await;
    let server = Server::bind(options(&storage)).await.unwrap();
    let refusal = server.load(folder(&files("new", expired))).await.err().unwrap().to_string();
    assert!(refusal.contains("machine.schedules.json, line 1: 'cron(0 0 * * ? 2020)' never"));
    let states = Orchestrator::open(storage).await;
    assert_eq!(run(&states, "machine").await.output.unwrap(), r#""old""#);

    let storage = states.stop().await;
    storage.execute(&format!("UPDATE schedules SET cron = '{expired}', next_at = NULL")).await;
    assert_eq!(list(&load(storage, &files("new", expired)).await).await[0].next_date, None);
}
