//! The `sort`, `order` (a sorted copy) and `dedup` functions for arrays in a game's scripts, which `api` registers in
//! place of Rhai's own. Those silently leave an array unsorted if it holds NaN, or if the comparer fails or returns a
//! float.

use std::cmp::Ordering;

use rhai::{Array, Dynamic, Engine, FnPtr, FuncRegistration, ImmutableString, NativeCallContext};

use super::comparing::order_of_numbers;
use super::convert::float;
use super::loan::ScriptResult;
use crate::guard::guarded;

pub fn register(engine: &mut Engine) {
    // Marking a function as impure makes Rhai refuse to call it on a constant.
    let mutating = |name: &str| FuncRegistration::new(name).with_purity(false);
    for name in ["sort", "sort_by"] {
        mutating(name).register_into_engine(engine, |at: NativeCallContext, array: &mut Array, comparer: FnPtr| {
            sort(array, |a, b| order_by(&at, &comparer, a, b))
        });
    }
    for name in ["order", "order_by"] {
        engine.register_fn(name, |at: NativeCallContext, mut array: Array, comparer: FnPtr| {
            sort(&mut array, |a, b| order_by(&at, &comparer, a, b)).map(|()| array)
        });
    }
    for (suffix, is_descending) in [("", false), ("_desc", true)] {
        let order =
            move |a: &Dynamic, b: &Dynamic| if is_descending { natural_order(b, a) } else { natural_order(a, b) };
        mutating(&format!("sort{suffix}")).register_into_engine(engine, move |array: &mut Array| sort(array, order));
        engine.register_fn(format!("order{suffix}"), move |mut array: Array| sort(&mut array, order).map(|()| array));
    }
    mutating("dedup").register_into_engine(engine, |at: NativeCallContext, array: &mut Array, comparer: FnPtr| {
        dedup(&at, array, &comparer)
    });
}

/// Sorts stably. After the first error from `order` it stops calling it, and returns that error.
fn sort(array: &mut Array, order: impl Fn(&Dynamic, &Dynamic) -> ScriptResult<Ordering>) -> ScriptResult<()> {
    let mut outcome: ScriptResult<()> = Ok(());
    let compare = |a: &Dynamic, b: &Dynamic| match outcome {
        Ok(()) => order(a, b).unwrap_or_else(|error| {
            outcome = Err(error);
            Ordering::Equal
        }),
        Err(_) => Ordering::Equal,
    };
    // The standard library may panic if the comparer contradicts itself, and `guarded` catches that.
    let sorted = guarded(|| array.sort_by(compare));
    outcome?;
    sorted.map_err(|error| format!("the array cannot be sorted with this comparer: {}", error.message()).into())
}

/// The order that is used when a script gives no comparer.
fn natural_order(a: &Dynamic, b: &Dynamic) -> ScriptResult<Ordering> {
    fn order_as<T: Ord + Clone + 'static>(a: &Dynamic, b: &Dynamic) -> Option<Ordering> {
        Some(T::cmp(&*a.read_lock::<T>()?, &*b.read_lock::<T>()?))
    }
    let orders = [order_of_numbers, order_as::<ImmutableString>, order_as::<char>, order_as::<bool>, order_as::<()>];
    orders
        .into_iter()
        .find_map(|order| order(a, b))
        .ok_or_else(|| format!("`{a:?}` and `{b:?}` have no order; give a comparer, as in `|a, b| a.x < b.x`").into())
}

/// Calls a script's comparer, which may return a number whose sign is the order, or whether `a` comes first.
fn order_by(at: &NativeCallContext, comparer: &FnPtr, a: &Dynamic, b: &Dynamic) -> ScriptResult<Ordering> {
    let answer = comparer.call_raw(at, None, [a.clone(), b.clone()])?;
    if let Ok(is_first) = answer.as_bool() {
        return Ok(if is_first { Ordering::Less } else { Ordering::Greater });
    }
    let sign = answer.as_int().ok().map(|n| n.cmp(&0)).or_else(|| float(&answer)?.partial_cmp(&0.0));
    sign.ok_or_else(|| {
        format!("the comparer gave `{answer:?}`; it must give a number whose sign is the order, or else `a < b`").into()
    })
}

/// Removes each item that `comparer` calls a repeat of the last one kept. On an error the array is unchanged.
fn dedup(at: &NativeCallContext, array: &mut Array, comparer: &FnPtr) -> ScriptResult<()> {
    let mut kept = Array::new();
    for item in &*array {
        let is_repeat = match kept.last() {
            Some(last) => comparer.call_within_context::<bool>(at, (last.clone(), item.clone()))?,
            None => false,
        };
        if !is_repeat {
            kept.push(item.clone());
        }
    }
    *array = kept;
    Ok(())
}
