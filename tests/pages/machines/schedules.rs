use protocol::{ListSchedules, MissedRuns, Overlap, Schedule};

use super::{Site, listed, on_both_databases, task};
use crate::support::json;

const LIST: &str = "/machines/load/schedules";
const ONE: &str = "/machines/load/schedules/new-year";

fn stored(site: &Site) -> Vec<Schedule> {
    site.api.call::<ListSchedules>(json!({})).schedules
}

/// The form as a browser sends it, with these fields changed or added.
fn form<'a>(changes: &[(&'a str, &'a str)]) -> Vec<(&'a str, &'a str)> {
    let mut fields = vec![
        ("name", "new-year"),
        ("cron", "30 2 1 1 *"),
        ("time_zone", "Europe/Brussels"),
        ("input", "{\"full\": true}"),
        ("enabled", "true"),
        ("allows_overlap", "true"),
    ];
    fields.retain(|field| changes.iter().all(|change| change.0 != field.0));
    [&fields, changes].concat()
}

#[test]
fn a_schedule_is_previewed_created_switched_and_deleted() {
    on_both_databases(|site| {
        site.create("load", &task("Copy"));
        assert!(site.page("/machines/load/new-schedule").contains("value=\"Asia/Tokyo\""));
        for (field, words) in [
            (("cron", "61 * * * *"), "does not fit the minute"),
            (("cron", "cron(0 0 1 1 ? 2001)"), "have passed"),
            (("time_zone", "Brussels"), "not a time zone"),
            (("input", "{full}"), "not JSON"),
            (("name", "new year"), "no name for a schedule"),
        ] {
            let refused = site.client.post(LIST, &form(&[field]));
            refused.assert(400, words);
            assert!(
                refused.body.split_once("<fieldset").unwrap().1.contains(field.1),
                "{refused:?}"
            );
        }
        let preview = site.client.post(LIST, &form(&[("preview", "only")])).ok();
        assert_eq!(preview.matches("-01-01 02:30:00 CET").count(), 5);
        assert!(stored(site).is_empty());

        assert_eq!(site.client.post(LIST, &form(&[])).location(), LIST);
        let made = stored(site).remove(0);
        assert_eq!((made.overlap, made.missed_runs), (Overlap::Allow, MissedRuns::Skip));
        let list = site.page(LIST);
        assert!(listed(&list) == ["new-year"] && list.matches("-01-01 02:30:00 CET").count() == 3);
        assert!(site.page("/machines").contains("-01-01 10:30:00 JST"));
        assert!(site.page("/machines/load/start?schedule=new-year").contains("&quot;full&quot;"));

        let switch = format!("{ONE}/switch");
        for _ in 0..2 {
            site.client.post(&switch, &[("enabled", "false")]).location();
            assert_eq!(
                stored(site),
                [Schedule { enabled: false, next_date: None, ..made.clone() }]
            );
        }
        site.client.post(&switch, &[("enabled", "true")]).location();
        assert_eq!(stored(site), [made]);
        site.client.post(&format!("{ONE}/delete"), &[]).location();
        site.client.post(&switch, &[("enabled", "true")]).assert(404, "has no schedule");
        assert!(site.page(LIST).contains("No schedules"));
    });
}

#[test]
fn a_form_does_not_undo_what_somebody_else_did_to_its_schedule() {
    on_both_databases(|site| {
        site.create("load", &task("Copy"));
        site.client.post(LIST, &form(&[])).location();
        site.client.post(LIST, &form(&[("cron", "@yearly")])).assert(409, "of this name exists");
        let opened = site.client.get(ONE).after("name=\"revision\" value=\"").to_owned();
        site.client.post(&format!("{ONE}/switch"), &[("enabled", "false")]).location();

        let mut edit = form(&[("cron", "@yearly"), ("revision", &opened)]);
        let conflict = site.client.post(LIST, &edit);
        conflict.assert(409, "is off");
        assert!(!stored(site)[0].enabled);
        edit.push(("replace", conflict.after("name=\"replace\" value=\"")));
        site.client.post(LIST, &edit).location();
        assert_eq!(stored(site)[0].cron, "@yearly");

        site.client.post(&format!("{ONE}/delete"), &[]).location();
        site.client.post(LIST, &edit).assert(409, "has deleted");
        assert!(stored(site).is_empty());
    });
}
