//! The instants that a cron expression names in a time zone.

use asl::Millis;
use croner::{
    Cron,
    errors::CronError,
    parser::{CronParser, Year},
};
use jiff::{
    Timestamp,
    civil::DateTime,
    tz::{AmbiguousOffset, TimeZone},
};

const MAX_CRON_BYTES: usize = 1_000;
const FIELDS: [(&str, &str); 6] = [
    ("second", "0 to 59"),
    ("minute", "0 to 59"),
    ("hour", "0 to 23"),
    ("day", "1 to 31"),
    ("month", "1 to 12 or jan to dec"),
    ("weekday", "0 to 7 or sun to sat"),
];

pub(crate) struct Timetable {
    cron: Cron,
    zone: TimeZone,
    /// Whether it names an interval, which goes on through a clock change, or times of the day.
    keeps_rhythm: bool,
}

impl Timetable {
    pub(crate) fn new(expression: &str, time_zone: &str) -> Result<Self, String> {
        let cron = parse(expression)
            .map_err(|cause| format!("'{expression:.100}' is not a cron expression: {cause}"))?;
        Ok(Self { keeps_rhythm: keeps_rhythm(&cron), cron, zone: zone(time_zone)? })
    }

    /// The first firing that is later than `time`, if there is any.
    pub(crate) fn next_after(&self, time: Millis) -> Option<Millis> {
        let after = Timestamp::from_second(time.div_euclid(1000)).ok()?;
        if self.keeps_rhythm {
            let after = after.to_zoned_datetime(self.zone.clone());
            let next = self.cron.find_next_occurrence(&after, false).ok()?;
            return Some(next.timestamp().as_millisecond());
        }
        // Croner's own rule for times of the day drops a run whose gap ends on the next day.
        let wall_times = self.cron.iter_after(self.zone.to_datetime(after));
        let next = wall_times.filter_map(|wall| self.instant(wall)).find(|next| *next > after)?;
        Some(next.as_millisecond())
    }

    /// The last firing up to `now`, given the firing `due` that is not later.
    pub(crate) fn latest(&self, due: Millis, now: Millis) -> Millis {
        // By halving, as an outage may have passed over millions of them.
        let (mut latest, mut bound) = (due, now);
        while bound - latest >= 1000 {
            let middle = latest.midpoint(bound);
            match self.next_after(middle).filter(|next| *next <= bound) {
                Some(next) => latest = next,
                None => bound = middle,
            }
        }
        latest
    }

    /// The first instant at which the wall clock shows this time or has jumped over it.
    fn instant(&self, wall: DateTime) -> Option<Timestamp> {
        let candidates = self.zone.to_ambiguous_timestamp(wall);
        let is_gap = matches!(candidates.offset(), AmbiguousOffset::Gap { .. });
        let earlier = candidates.earlier().ok()?;
        if is_gap { Some(self.zone.following(earlier).next()?.timestamp()) } else { Some(earlier) }
    }
}

pub(super) fn zone(name: &str) -> Result<TimeZone, String> {
    TimeZone::get(name).ok().filter(|zone| !zone.is_unknown()).ok_or_else(|| {
        format!("'{name:.100}' is not a time zone: give an IANA name, such as Europe/Brussels")
    })
}

fn parse(expression: &str) -> Result<Cron, String> {
    if expression.len() > MAX_CRON_BYTES {
        return Err(format!("it is longer than {MAX_CRON_BYTES} bytes"));
    }
    let expression = expression.trim().to_lowercase();
    // Sloppy ranges are steps from a single value, such as 0/15.
    let parser = CronParser::builder().sloppy_ranges(true);
    if let Some(inner) = expression.strip_prefix("cron(").and_then(|rest| rest.strip_suffix(')')) {
        let [minute, hour, day, month, weekday, year] = fields(inner)[..] else {
            return Err("cron(…) has six fields: minute, hour, day, month, weekday, year".into());
        };
        if ![day, weekday].iter().any(|field| matches!(*field, "?" | "*")) {
            return Err("in cron(…), the day or the weekday must be ?".into());
        }
        // To AWS, the last day of the week.
        let weekday = if weekday == "l" { "sat" } else { weekday };
        let parser = parser.alternative_weekdays(true).build();
        return parser
            .parse(&format!("0 {minute} {hour} {day} {month} {weekday} {year}"))
            .map_err(|error| error.to_string());
    }
    match fields(&expression)[..] {
        // Read with leading seconds, AWS's `0 2 * * ? *` would fire every hour.
        [_, _, "?", _, _, _] | [_, _, _, _, "?", _] => {
            Err("these look like AWS's fields; write them inside cron(…)".into())
        }
        ["@yearly" | "@annually" | "@monthly" | "@weekly" | "@daily" | "@midnight" | "@hourly"]
        | [_, _, _, _, _]
        | [_, _, _, _, _, _] => {
            let parser = parser.year(Year::Disallowed).build();
            let explain =
                |error: CronError| wrong_field(&parser, &expression).unwrap_or(error.to_string());
            parser.parse(&expression).map_err(explain)
        }
        _ => Err("give five fields (minute, hour, day, month, weekday), six with seconds first, \
                  AWS's cron(…), or one of @hourly, @daily, @weekly, @monthly and @yearly"
            .into()),
    }
}

/// Croner's errors name no field, so each is tried alone.
fn wrong_field(parser: &CronParser, expression: &str) -> Option<String> {
    let given = fields(expression);
    (0..FIELDS.len()).rev().zip(given.into_iter().rev()).find_map(|(place, field)| {
        let mut alone = ["*"; FIELDS.len()];
        alone[place] = field;
        parser.parse(&alone.join(" ")).err()?;
        let (name, values) = FIELDS[place];
        Some(format!("'{field:.100}' does not fit the {name}, which takes {values}"))
    })
}

fn fields(expression: &str) -> Vec<&str> {
    expression.split_whitespace().collect()
}

/// True of what fires in every hour, and of what fires every few minutes for some hours.
fn keeps_rhythm(cron: &Cron) -> bool {
    let hours = (0..24).filter(|hour| cron.pattern.hour_match(*hour) == Ok(true)).count();
    let fields = fields(cron.pattern.as_str());
    let minutes = fields[usize::from(fields.len() > 5)];
    hours == 24 || (hours > 1 && minutes.contains(['*', '/']))
}

#[cfg(test)]
mod tests;
