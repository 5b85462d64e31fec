//! A claim's `from` or `until`: an instant, a partial date or a relative one.

use jiff::ToSpan;
use jiff::civil::Date;
use jiff::fmt::strtime::BrokenDownTime;

use super::time::{Moment, Precision, Time, TimeError};
use crate::text;

/// The stretch of time that a date names, in the offset of the record that said it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period {
    pub first: Time,
    pub last: Time,
    /// The first day, on the speaker's calendar.
    pub day: Date,
}

#[derive(Clone, Copy)]
enum Unit {
    Day,
    Week,
    Month,
    Year,
}

impl Period {
    /// Reads `2024`, `2024-06`, a day, an instant, or English such as `last week` or `3 days ago`.
    pub fn parse(text: &str, said: Moment) -> Result<Self, TimeError> {
        let text = text.trim();
        let whole = |day, unit| Self::whole(day, unit, said).ok_or(TimeError::Unreadable);
        if let Some((day, unit)) = partial(text) {
            return whole(day, unit);
        }
        // Databases write this for "never", and it lies beyond the last instant that can be computed with.
        if text.starts_with("9999-12-31") {
            return Ok(Self { first: Time::MAX, last: Time::MAX, day: Date::MAX });
        }
        if text.eq_ignore_ascii_case("now") {
            return Ok(Self::instant(said));
        }
        if let Some((day, unit)) = relative(&text::fold(text), said.local().date()) {
            return whole(day, unit);
        }
        match Moment::spelled(text, said.offset) {
            Ok((moment, Precision::Day)) => whole(moment.local().date(), Unit::Day),
            Ok((moment, Precision::Instant)) => Ok(Self::instant(moment)),
            Err(_) => text.parse().map(Self::instant),
        }
    }

    pub fn instant(moment: Moment) -> Self {
        Self { first: moment.time, last: moment.time, day: moment.local().date() }
    }

    /// Its last instant, but once it has begun no later than the record that names it.
    pub fn last_known_at(self, said: Time) -> Time {
        if self.first <= said { self.last.min(said) } else { self.last }
    }

    /// The day, week, month or year that holds `day`.
    fn whole(day: Date, unit: Unit, said: Moment) -> Option<Self> {
        let day = match unit {
            Unit::Day => day,
            Unit::Week => day.checked_sub(day.weekday().to_monday_zero_offset().days()).ok()?,
            Unit::Month => day.first_of_month(),
            Unit::Year => day.first_of_year(),
        };
        let midnight = |day: Date| Some(Moment::from_local(day.into(), said.offset).ok()?.time);
        let next = shift(day, 1, unit).and_then(midnight);
        let last = next.map_or(Time::MAX, |next| Time::from_micros(next.micros() - 1));
        Some(Self { first: midnight(day).unwrap_or(Time::MAX), last, day })
    }
}

fn partial(text: &str) -> Option<(Date, Unit)> {
    if text.len() == 4 && text.bytes().all(|byte| byte.is_ascii_digit()) {
        return Some((Date::new(text.parse().ok().filter(|year| *year > 0)?, 1, 1).ok()?, Unit::Year));
    }
    ["%Y-%m", "%Y/%m", "%m/%Y", "%B %Y", "%b %Y"].iter().find_map(|format| {
        let parts = BrokenDownTime::parse(format, text).ok()?;
        Some((Date::new(parts.year().filter(|year| *year >= 1000)?, parts.month()?, 1).ok()?, Unit::Month))
    })
}

fn relative(text: &str, today: Date) -> Option<(Date, Unit)> {
    let shifted = |count, unit| Some((shift(today, count, unit)?, unit));
    match text.split(' ').collect::<Vec<_>>()[..] {
        ["today" | "tonight"] | ["this", "morning" | "afternoon" | "evening"] => shifted(0, Unit::Day),
        ["yesterday"] | ["last", "night"] => shifted(-1, Unit::Day),
        ["tomorrow"] => shifted(1, Unit::Day),
        [count, name, "ago"] => shifted(-number(count)?, unit(name)?),
        ["in", count, name] => shifted(number(count)?, unit(name)?),
        [which, name] => {
            let step = ["last", "this", "next"].iter().position(|word| *word == which)? as i32 - 1;
            match unit(name) {
                Some(unit) => shifted(step, unit),
                None => named(name, step, today),
            }
        }
        _ => None,
    }
}

/// "last friday" or "next june": the nearest one in that direction. "this" stays in the week or year.
fn named(name: &str, step: i32, today: Date) -> Option<(Date, Unit)> {
    let nearest = |ahead: i32, cycle: i32| if step != 0 && ahead * step <= 0 { ahead + step * cycle } else { ahead };
    let parts = BrokenDownTime::parse("%A", name).or_else(|_| BrokenDownTime::parse("%B", name)).ok()?;
    let (count, unit) = match parts.weekday() {
        Some(weekday) => {
            let ahead = weekday.to_monday_zero_offset() - today.weekday().to_monday_zero_offset();
            (nearest(ahead.into(), 7), Unit::Day)
        }
        None => (nearest((parts.month()? - today.month()).into(), 12), Unit::Month),
    };
    Some((shift(today, count, unit)?, unit))
}

fn number(word: &str) -> Option<i32> {
    const WORDS: [&str; 10] = ["one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"];
    match word {
        "a" | "an" => Some(1),
        _ => {
            (1..).zip(WORDS).find(|(_, name)| *name == word).map(|(n, _)| n).or(word.parse::<i16>().ok().map(i32::from))
        }
    }
}

fn unit(word: &str) -> Option<Unit> {
    match word.trim_end_matches('s') {
        "day" => Some(Unit::Day),
        "week" => Some(Unit::Week),
        "month" => Some(Unit::Month),
        "year" => Some(Unit::Year),
        _ => None,
    }
}

fn shift(day: Date, count: i32, unit: Unit) -> Option<Date> {
    let span = jiff::Span::new();
    let span = match unit {
        Unit::Day => span.try_days(count),
        Unit::Week => span.try_weeks(count),
        Unit::Month => span.try_months(count),
        Unit::Year => span.try_years(count),
    };
    day.checked_add(span.ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A Wednesday evening in New York, when it is already Thursday in UTC.
    const SAID: &str = "2026-04-22T22:30-04:00";

    fn days(text: &str) -> String {
        let said: Moment = SAID.parse().unwrap();
        let period = Period::parse(text, said).unwrap();
        format!("{} {}", period.day, Moment { time: period.last, ..said }.local().date())
    }

    #[test]
    fn partial_dates_cover_their_whole_period() {
        assert_eq!(days("2024"), "2024-01-01 2024-12-31");
        assert_eq!(days("2024-02"), "2024-02-01 2024-02-29");
        assert_eq!(days("June 2024"), "2024-06-01 2024-06-30");
        assert_eq!(days("2024-06-03"), "2024-06-03 2024-06-03");
    }

    #[test]
    fn relative_dates_count_from_the_speakers_day() {
        assert_eq!(days("tomorrow"), "2026-04-23 2026-04-23");
        assert_eq!(days("Last week"), "2026-04-13 2026-04-19");
        assert_eq!(days("this year"), "2026-01-01 2026-12-31");
        assert_eq!(days("two months ago"), "2026-02-01 2026-02-28");
        assert_eq!(days("in 3 days"), "2026-04-25 2026-04-25");
        assert_eq!(days("last wednesday"), "2026-04-15 2026-04-15");
        assert_eq!(days("next friday"), "2026-04-24 2026-04-24");
        assert_eq!(days("last june"), "2025-06-01 2025-06-30");
    }

    #[test]
    fn a_period_that_has_begun_ends_no_later_than_its_record() {
        let said: Moment = SAID.parse().unwrap();
        let last = |text| Period::parse(text, said).unwrap().last_known_at(said.time).to_string();
        assert_eq!(last("2026"), said.time.to_string());
        assert_eq!(last("2027"), "2028-01-01T03:59:59.999999Z");
    }

    #[test]
    fn the_last_day_of_the_calendar_is_no_end() {
        for text in ["9999", "9999-12-31", "9999-12-31T23:59:59Z"] {
            assert_eq!(Period::parse(text, SAID.parse().unwrap()).unwrap().last, Time::MAX, "{text}");
        }
    }

    #[test]
    fn nonsense_is_refused() {
        for text in ["", "someday", "in 99999 years", "2024-13"] {
            assert!(Period::parse(text, SAID.parse().unwrap()).is_err(), "{text}");
        }
    }
}
