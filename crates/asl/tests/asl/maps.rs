use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::simulation::{Simulation, only, work};

fn distributed(mut processor: Value) -> Value {
    processor["ProcessorConfig"] = json!({ "Mode": "DISTRIBUTED", "ExecutionType": "STANDARD" });
    processor
}

#[test]
fn a_map_keeps_its_concurrency_and_its_order() {
    let map = json!({ "Type": "Map", "MaxConcurrency": 2, "ItemProcessor": work("Work") });
    let mut run = Simulation::start(&only("Each", map), "[1, 2, 3, 4]");
    for _ in 0..3 {
        assert_eq!(run.tasks.len(), 2);
        run.echo(1);
    }
    assert_eq!(run.finish(), Ok(json!([1, 2, 3, 4])));
}

#[test]
fn a_failed_item_stops_nested_work_and_a_retry_keeps_every_key() {
    let inner = only("Inner", json!({ "Type": "Map", "ItemProcessor": work("Work") }));
    let outer = json!({ "Type": "Map", "ItemProcessor": inner, "Retry": [{ "ErrorEquals": ["States.ALL"] }] });
    let mut run = Simulation::start(&only("Outer", outer), "[[1, 2], [], [3, 4]]");
    let keys =
        |run: &Simulation| run.tasks.iter().map(|task| task.key.clone()).collect::<BTreeSet<_>>();
    let first = keys(&run);
    assert_eq!(first.len(), 4);
    run.echo(0);
    run.fail(0, "Broken");
    assert!(run.tasks.is_empty());
    run.fire_next_timer();
    assert_eq!(keys(&run), first);
    assert_eq!(run.finish(), Ok(json!([[1, 2], [], [3, 4]])));
}

#[test]
fn a_map_reads_and_writes_in_proportion_to_its_items() {
    let with_paths = json!({ "StartAt": "Keep", "States": {
        "Keep": { "Type": "Pass", "Assign": { "all.$": "$" }, "Next": "Each" },
        "Each": { "Type": "Map", "MaxConcurrency": 5, "ItemsPath": "$all.items", "End": true,
            "ItemSelector": { "item.$": "$$.Map.Item.Value", "a.$": "$.name", "b.$": "$all.name" },
            "ItemProcessor": only("Work", json!({ "Type": "Task", "Resource": "Work", "OutputPath": "$.item",
                "Parameters": { "item.$": "$.item", "a.$": "$all.name", "b.$": "$$.Execution.Input.name" } })) } } });
    let with_jsonata = json!({ "QueryLanguage": "JSONata", "StartAt": "Keep", "States": {
        "Keep": { "Type": "Pass", "Assign": { "all": "{% $states.input %}" }, "Next": "Each" },
        "Each": { "Type": "Map", "MaxConcurrency": 5, "Items": "{% $all.items %}", "End": true,
            "ItemSelector": { "item": "{% $states.context.Map.Item.Value %}", "a": "{% $states.input.name & $all.name %}" },
            "ItemProcessor": only("Work", json!({ "Type": "Task", "Resource": "Work", "Output": "{% $states.result.item %}",
                "Arguments": { "item": "{% $states.input.item %}", "a": "{% $all.name & $states.context.Execution.Input.name %}" } })) } } });
    for definition in [with_paths, with_jsonata] {
        let cost = |items: usize| {
            let input =
                json!({ "name": "night", "items": Value::from_iter(10_000..10_000 + items) });
            let mut run = Simulation::start(&definition, &input.to_string());
            assert_eq!(run.finish().as_ref(), Ok(&input["items"]));
            (run.bytes_read.get(), run.bytes_written)
        };
        let (small, large) = (cost(500), cost(5_000));
        assert!(large.0 < 11 * small.0 && large.1 < 11 * small.1, "{small:?} {large:?}");
    }
}

#[test]
fn batches_keep_within_their_count_and_their_bytes() {
    let batches = |batcher: Value| {
        let map = json!({ "Type": "Map", "ItemsPath": "$.items", "ItemBatcher": batcher, "ItemProcessor": work("Work") });
        Simulation::start(&only("Each", map), r#"{"size": 2, "items": [1, 22, 333]}"#).finish()
    };
    assert_eq!(
        batches(json!({ "MaxItemsPerBatchPath": "$.size", "BatchInput": { "of.$": "$.size" } })),
        Ok(
            json!([{ "BatchInput": { "of": 2 }, "Items": [1, 22] }, { "BatchInput": { "of": 2 }, "Items": [333] }])
        )
    );
    let by_bytes = |bytes: usize| batches(json!({ "MaxInputBytesPerBatch": bytes }));
    let two = r#"{"Items":[1,22]}"#.len();
    assert_eq!(by_bytes(two), Ok(json!([{ "Items": [1, 22] }, { "Items": [333] }])));
    assert_eq!(
        by_bytes(two - 1),
        Ok(json!([{ "Items": [1] }, { "Items": [22] }, { "Items": [333] }]))
    );
    assert_eq!(by_bytes(two - 2), Err(Some("States.DataLimitExceeded".into())));
}

#[test]
fn tolerated_failures_show_in_the_result_until_the_stricter_bound_is_passed() {
    let failing = |failures: usize, mut map: Value| {
        map["Type"] = "Map".into();
        map["ItemProcessor"] = distributed(work("Work"));
        let mut run = Simulation::start(&only("Each", map), "[1, 2, 3, 4]");
        (0..failures).for_each(|_| run.fail(0, "Broken"));
        let result = run.finish();
        let closing = if result.is_ok() { "MapRunSucceeded" } else { "MapRunFailed" };
        assert_eq!(run.kinds(3)[..2], ["MapRunStarted", closing]);
        result
    };
    let broken = json!({ "Error": "Broken", "Cause": "why" });
    assert_eq!(
        failing(2, json!({ "ToleratedFailurePercentage": 50 })),
        Ok(json!([broken, broken, 3, 4]))
    );
    for (failures, map) in [
        (1, json!({})),
        (2, json!({ "ToleratedFailurePercentage": 49.9, "ToleratedFailureCount": 3 })),
        (2, json!({ "ToleratedFailurePercentage": 100, "ToleratedFailureCount": 1 })),
        (1, json!({ "ToleratedFailureCount": 1, "ItemBatcher": { "MaxItemsPerBatch": 2 } })),
    ] {
        assert_eq!(
            failing(failures, map),
            Err(Some("States.ExceedToleratedFailureThreshold".into()))
        );
    }
}

#[test]
fn the_items_of_a_distributed_map_draw_different_ids_in_the_same_millisecond() {
    let task = json!({ "Type": "Task", "Resource": "Work", "ResultSelector": { "id.$": "States.UUID()" } });
    let map = json!({ "Type": "Map", "ItemProcessor": distributed(only("Work", task)) });
    let ids = Simulation::start(&only("Each", map), "[1, 2]").finish().unwrap();
    assert_ne!(ids[0], ids[1]);
}

#[test]
fn an_endless_loop_in_a_distributed_map_ends_although_it_leaves_no_history() {
    let looping = json!({ "StartAt": "A", "States": { "Never": { "Type": "Succeed" },
        "A": { "Type": "Choice", "Default": "A", "Choices": [{ "Variable": "$", "IsNull": true, "Next": "Never" }] } } });
    let map = json!({ "Type": "Map", "ItemProcessor": distributed(looping) });
    assert_eq!(
        Simulation::start(&only("Each", map), "[1]").finish(),
        Err(Some("States.Runtime".into()))
    );
}

#[test]
fn an_endless_loop_yields_and_ends_at_the_history_limit() {
    let definition = json!({ "StartAt": "A", "States": {
        "A": { "Type": "Map", "End": true, "Catch": [{ "ErrorEquals": ["States.ALL"], "ResultPath": null, "Next": "A" }],
               "ItemProcessor": { "StartAt": "B", "States": { "B": { "Type": "Fail" } } } },
    }});
    let mut run = Simulation::start(&definition, "[1]");
    assert_eq!(run.outcome, None);
    assert_eq!(run.finish(), Err(Some("States.Runtime".into())));
}
