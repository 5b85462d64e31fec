//! Reads a value as its declared type, and says where it breaks the declaration.

use std::borrow::Cow;

use serde_json::Value;

use super::schema::{Datatype, Property};
use crate::domain::{Period, Time};
use crate::text;

/// How a value breaks its declaration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Breach {
    #[error("is not of the declared type")]
    Type,
    #[error("is not in the declared enum")]
    Enum,
    #[error("is outside the declared range")]
    Range,
}

/// A string, a number or a boolean as text.
pub fn scalar(value: &Value) -> Option<Cow<'_, str>> {
    match value {
        Value::String(text) => Some(text.into()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string().into()),
        _ => None,
    }
}

impl Property {
    /// Makes `"7"`, `7.0` and `7` one value where a number is declared, and likewise `"True"` and `true`.
    pub fn read<'a>(&self, value: &'a Value) -> Cow<'a, Value> {
        let typed = match self.datatype {
            Datatype::Integer | Datatype::Float => number(value),
            Datatype::Boolean => value.as_str().and_then(|text| text::fold(text).parse().ok()).map(Value::Bool),
            _ => None,
        };
        typed.map_or(Cow::Borrowed(value), Cow::Owned)
    }

    pub fn admit(&self, value: &Value) -> Result<(), Breach> {
        if !self.datatype.admits(value) {
            return Err(Breach::Type);
        }
        value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().try_for_each(|item| self.bound(item))
    }

    fn bound(&self, value: &Value) -> Result<(), Breach> {
        if !self.choices.is_empty() {
            let folded = |value: &Value| scalar(&self.read(value)).map(|text| text::fold(&text));
            let given = folded(value);
            self.choices.iter().find(|choice| folded(choice) == given).ok_or(Breach::Enum)?;
        }
        let Some([min, max]) = self.range else { return Ok(()) };
        let number = number(value).and_then(|number| number.as_f64());
        if number.is_some_and(|number| (min..=max).contains(&number)) { Ok(()) } else { Err(Breach::Range) }
    }
}

impl Datatype {
    fn admits(self, value: &Value) -> bool {
        match self {
            Self::String => scalar(value).is_some(),
            Self::Integer => value.is_i64() || value.is_u64(),
            Self::Float => value.is_number(),
            Self::Boolean => value.is_boolean(),
            Self::Date | Self::Datetime => {
                scalar(value).is_some_and(|text| Period::parse(&text, Time::default().into()).is_ok())
            }
            Self::Point | Self::List => true,
        }
    }
}

fn number(value: &Value) -> Option<Value> {
    /// Up to here a float holds every whole number.
    const EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;
    let text = scalar(value)?;
    let text = text.trim();
    let whole = text.parse::<i64>().map(Value::from).or_else(|_| text.parse::<u64>().map(Value::from));
    whole.ok().or_else(|| {
        let float = text.parse::<f64>().ok().filter(|float| float.is_finite())?;
        match (float.fract() == 0.0, float.abs() < EXACT) {
            (true, true) => Some((float as i64).into()),
            // Rounding a long run of digits would make two values one.
            (true, false) if !value.is_number() && !text.contains(['.', 'e', 'E']) => None,
            _ => Some(float.into()),
        }
    })
}
