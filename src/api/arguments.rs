//! Numbers that must lie in a range.

use std::fmt::Display;
use std::ops::RangeInclusive;

use crate::pg::{Call, Problem};

fn checked<T: PartialOrd + Display>(name: &str, value: T, range: RangeInclusive<T>) -> T {
    if !range.contains(&value) {
        Problem::invalid(format!("{name} is {value}, which is out of range"))
            .hint(format!("Set {name} between {} and {}.", range.start(), range.end()))
            .raise();
    }
    value
}

impl Call {
    pub fn within(&self, name: &str, range: RangeInclusive<f64>) -> f64 {
        checked(name, self.required(name), range)
    }

    pub fn share(&self, name: &str) -> f64 {
        self.within(name, 0.0..=1.0)
    }

    pub fn at_least_zero(&self, name: &str) -> usize {
        checked(name, self.required(name), 0..=i32::MAX) as usize
    }

    pub fn positive(&self, name: &str) -> u32 {
        checked(name, self.required(name), 1..=i32::MAX) as u32
    }
}
