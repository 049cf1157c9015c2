//! Finds the random generators in the state of a game of plain functions. `check` must know which calls draw from one,
//! and must be able to give it another seed, or it would take luck for a bug.
//!
//! A *game of plain functions* is one that `tickscope::watch` sets up: one state struct, and functions that change it.

use crate::sim::world::World;
use crate::value::{Name, Value, mix};

/// Guesses whether a field is a random generator. It must have a name such as `rng`, `loot_rng` or `seed`, and hold no
/// float or `bool`.
fn is_a_generator(name: &str, value: &Value) -> bool {
    let has_a_generator_name = name.split('_').any(|word| word == "rng" || word == "prng")
        || ["seed", "rand", "random"].contains(&name.trim_end_matches("_state"));
    has_a_generator_name && !value.holds(&|part| matches!(part, Value::Float(_) | Value::F32(_) | Value::Bool(_)))
}

/// Calls `visit` with each generator in `value`, which is the field called `name`.
pub fn each_generator(name: &str, value: &mut Value, visit: &mut impl FnMut(&str, &mut Value)) {
    if is_a_generator(name, value) {
        visit(name, value);
    } else if let Value::Struct(fields) = value.contents_mut() {
        for (name, part) in fields {
            each_generator(name, part, visit);
        }
    }
}

/// The names of the generators in the state of the object called `owner`. The empty name stands for all of it.
pub fn generator_names(owner: &str, state: &Value) -> Vec<Name> {
    if is_a_generator(owner, state) {
        return vec![Name::default()];
    }
    let mut names = Vec::new();
    each_generator("", &mut state.clone(), &mut |name, _| names.push(name.into()));
    names
}

/// Flips a few low bits of each integer. Bit 0 is kept, since some generators need it set, and the high bits are kept
/// so that the number still fits its type.
fn scramble(value: &mut Value, salt: &mut u64) {
    *salt = mix(*salt, 1);
    let bits = (*salt % 63 + 1) << 1;
    match value.contents_mut() {
        Value::Int(n) => *n ^= bits as i64,
        Value::Big(n) => *n ^= bits,
        Value::Str(digits) if let Ok(n) = digits.parse::<u128>() => *digits = (n ^ u128::from(bits)).to_string().into(),
        other => {
            let count = other.children().len();
            for index in 0..count {
                if let Some(part) = other.child_mut(index) {
                    scramble(part, salt);
                }
            }
        }
    }
}

impl World {
    /// Gives a game of plain functions other random numbers, both from its own generators and from those that it reads
    /// through `ask`, whose answers are recorded.
    pub(in crate::sim) fn reseed_plain_state(&mut self, mut salt: u64) {
        let Ok(Some(mut state)) = self.plain_value() else { return };
        self.answers_mut().reseed(salt);
        let mut has_a_generator = false;
        each_generator("", &mut state, &mut |_, generator| {
            has_a_generator = true;
            scramble(generator, &mut salt);
        });
        if has_a_generator {
            // A generator that refuses its new state goes on with the old one.
            let _ = self.set_plain_value(&state);
        }
    }
}
