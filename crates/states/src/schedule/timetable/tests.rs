use jiff::SignedDuration;
use proptest::{prelude::*, sample::select, test_runner::RngSeed};

use super::*;
use crate::schedule::check_cron;

const BRUSSELS: &str = "Europe/Brussels";
const MINUTE: Millis = 60_000;
const DAY: Millis = 24 * 60 * MINUTE;

fn at(time: &str) -> Millis {
    time.parse::<Timestamp>().unwrap().as_millisecond()
}

fn firings(timetable: &Timetable, after: Millis) -> impl Iterator<Item = Millis> {
    std::iter::successors(timetable.next_after(after), |time| timetable.next_after(*time))
}

/// `expected` lists the next firings by the wall clock, as `month-day hour:minute+offset`.
#[track_caller]
fn assert_fires(cron: &str, zone: &str, after: &str, expected: &str) {
    let timetable = Timetable::new(cron, zone).unwrap();
    let shown = firings(&timetable, at(after)).take(expected.split(", ").count()).map(|time| {
        let time = Timestamp::from_millisecond(time).unwrap();
        time.to_zoned_datetime(timetable.zone.clone()).strftime("%m-%d %H:%M%:::z").to_string()
    });
    assert_eq!(Vec::from_iter(shown).join(", "), expected, "{cron}");
}

#[test]
fn each_form_names_its_times() {
    let friday = "2027-01-01T12:00:00.5Z";
    for (cron, expected) in [
        ("30 2 * * *", "01-02 02:30+00, 01-03 02:30+00"),
        (" 0 30 2 * * * ", "01-02 02:30+00, 01-03 02:30+00"),
        ("@Daily", "01-02 00:00+00"),
        ("@weekly", "01-03 00:00+00"),
        ("0 6 * * 1", "01-04 06:00+00"),
        ("0 6 * * 7", "01-03 06:00+00"),
        ("0 6 2 * mon", "01-02 06:00+00, 01-04 06:00+00"),
        ("cron(0 6 ? * 1 *)", "01-03 06:00+00"),
        ("cron(0 6 ? * 2-6 *)", "01-04 06:00+00"),
        ("cron(0 6 ? * MON-FRI *)", "01-04 06:00+00"),
        ("cron(0 6 ? * L *)", "01-02 06:00+00, 01-09 06:00+00"),
        ("cron(0 6 ? * 6L *)", "01-29 06:00+00"),
        ("cron(0 6 ? * 3#2 *)", "01-12 06:00+00"),
        ("cron(0 6 L * ? 2028)", "01-31 06:00+00, 02-29 06:00+00"),
        ("cron(0 6 3W * ? *)", "01-04 06:00+00"),
        ("cron(5/20 * * * ? *)", "01-01 12:05+00, 01-01 12:25+00"),
    ] {
        assert_fires(cron, "UTC", friday, expected);
    }
}

#[test]
fn what_is_wrong_or_never_fires_is_refused() {
    for (cron, words) in [
        ("", "five fields"),
        ("0 2 * *", "five fields"),
        ("0 0 2 * * * 2030", "five fields"),
        ("@reboot", "@hourly"),
        ("rate(5 minutes)", "five fields"),
        ("0 2 * * ? *", "inside cron("),
        ("0 2 ? * 2 *", "inside cron("),
        ("cron(0 2 * * ?)", "six fields"),
        ("cron(0 2 1 * 2 *)", "must be ?"),
        ("cron(0 2 ? * 0 *)", "not a cron expression"),
        ("0 24 * * *", "'24' does not fit the hour"),
        ("60 0 2 * * mon-fri", "'60' does not fit the second"),
        ("0 2 * jan monday", "'monday' does not fit the weekday"),
        ("*/0 * * * *", "not a cron expression"),
        ("0 0 30 2 *", "never fires"),
        ("* * 31 4 *", "never fires"),
    ] {
        let refusal = check_cron(cron).expect_err(cron);
        assert!(refusal.contains(words), "{cron}: {refusal}");
    }
    for name in ["", "Brussels", "Etc/Unknown", "Romance Standard Time"] {
        assert!(zone(name).is_err(), "{name}");
    }
}

#[test]
fn the_zone_database_is_bundled() {
    jiff::tz::TimeZoneDatabase::bundled().get(BRUSSELS).unwrap();
}

#[test]
fn a_time_that_does_not_exist_fires_once_at_the_end_of_the_gap() {
    let eve = "2027-03-28T01:40+01";
    assert_fires("30 2 * * *", BRUSSELS, eve, "03-28 03:00+02, 03-29 02:30+02");
    assert_fires("0,30 2,3 * * *", BRUSSELS, eve, "03-28 03:00+02, 03-28 03:30+02, 03-29 02:00+02");
    assert_fires("*/20 2 * * *", BRUSSELS, eve, "03-28 03:00+02, 03-29 02:00+02");
    assert_fires("0 */2 * * *", BRUSSELS, eve, "03-28 03:00+02, 03-28 04:00+02");
    assert_fires("30 23 * * SAT", "America/Nuuk", "2025-03-29T00:00Z", "03-30 00:00-01");
}

#[test]
fn a_time_that_occurs_twice_fires_once() {
    let eve = "2027-10-31T01:40+02";
    assert_fires("30 2 * * *", BRUSSELS, eve, "10-31 02:30+02, 11-01 02:30+01");
    assert_fires("30 2,3 * * *", BRUSSELS, eve, "10-31 02:30+02, 10-31 03:30+01");
    assert_fires("30 2 * * *", BRUSSELS, "2027-10-31T02:10+01", "11-01 02:30+01");
}

#[test]
fn intervals_keep_their_rhythm() {
    let autumn = "10-31 02:30+02, 10-31 02:00+01, 10-31 02:30+01, 10-31 03:00+01";
    for cron in ["*/30 * * * *", "0,30 * * * *", "*/30 0-6 * * *", "cron(0/30 0-6 * * ? *)"] {
        assert_fires(cron, BRUSSELS, "2027-10-31T02:00+02", autumn);
    }
    assert_fires("@hourly", BRUSSELS, "2027-10-31T01:00+02", "10-31 02:00+02, 10-31 02:00+01");
    assert_fires("15 * * * *", BRUSSELS, "2027-03-28T01:00+01", "03-28 01:15+01, 03-28 03:15+02");
}

/// A zone and one of its clock changes: by an hour, half an hour or two, some of them at midnight.
fn clock_change() -> impl Strategy<Value = (&'static str, Millis)> {
    let zones = vec![
        BRUSSELS,
        "America/New_York",
        "America/Nuuk",
        "America/Santiago",
        "Antarctica/Troll",
        "Australia/Lord_Howe",
    ];
    (select(zones), 0..10_usize).prop_map(|(name, number)| {
        let start = "2020-01-01T00:00Z".parse().unwrap();
        let change = zone(name).unwrap().following(start).nth(number).unwrap().timestamp();
        (name, change.as_millisecond())
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 128,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// The model watches the wall clock minute by minute, and fires when it first passes a time.
    #[test]
    fn times_of_the_day_fire_when_the_clock_first_reaches_them(
        (name, change) in clock_change(),
        minute in 0..60_i8,
        hours in prop::array::uniform2(select(vec![0_i8, 1, 2, 3, 22, 23])),
    ) {
        let timetable = Timetable::new(&format!("{minute} {},{} * * *", hours[0], hours[1]), name).unwrap();
        let wall = |time| timetable.zone.to_datetime(Timestamp::from_millisecond(time).unwrap());
        let (start, end) = (change - DAY, change + DAY);
        let (mut reached, mut expected) = (wall(start), Vec::new());
        for time in (start..=end).step_by(MINUTE as usize) {
            while reached < wall(time) {
                reached = reached.checked_add(SignedDuration::from_mins(1)).unwrap();
                if reached.minute() == minute && hours.contains(&reached.hour()) {
                    expected.push(time);
                }
            }
        }
        expected.dedup();
        let found = Vec::from_iter(firings(&timetable, start).take_while(|time| *time <= end));
        prop_assert_eq!(found, expected);
    }

    #[test]
    fn every_few_minutes_stays_even(
        (name, change) in clock_change(),
        step in select(vec![1, 5, 10, 15, 30]),
        lead in 0..120 * MINUTE,
    ) {
        let timetable = Timetable::new(&format!("*/{step} * * * *"), name).unwrap();
        let found = firings(&timetable, change - lead).take_while(|time| *time < change + 180 * MINUTE);
        let found = Vec::from_iter(found);
        prop_assert!(found[0] <= change - lead + step * MINUTE);
        prop_assert!(found.windows(2).all(|pair| pair[1] - pair[0] == step * MINUTE));
    }

    #[test]
    fn the_latest_firing_is_the_last_of_those_passed(
        (name, change) in clock_change(),
        cron in select(vec!["*/7 * * * *", "30 2 * * *", "*/20 * 1 * * *", "5,6 0 0,23 * * *"]),
        outage in 0..2 * DAY,
    ) {
        let timetable = Timetable::new(cron, name).unwrap();
        let due = timetable.next_after(change - DAY).unwrap();
        let passed = firings(&timetable, due).take_while(|time| *time <= due + outage);
        prop_assert_eq!(timetable.latest(due, due + outage), passed.last().unwrap_or(due));
    }

    #[test]
    fn no_expression_panics(cron in "(cron\\()?([-*?/,#LW0-9é]{1,4} ){4,5}[*?0-9L]\\)?") {
        drop(check_cron(&cron));
    }
}
