//! Lets a system be left out of some frames, and then get the time that it has missed, as if its frame had been longer.
//! `check` uses that to run one system at a lower frame rate than the rest, and so to learn whether that system is the
//! one that depends on the rate. The clocks `Time`, `Time<Virtual>` and `Time<Real>` are swapped for that one call.

use std::time::Duration;

use bevy_ecs::prelude::{DetectChangesMut, World};
use bevy_time::{Real, Time, Virtual};

/// How much game time and real time have elapsed.
#[derive(Clone, Copy, Default)]
pub struct Elapsed {
    game: Duration,
    real: Duration,
}

impl Elapsed {
    pub fn of(world: &World) -> Self {
        let game = world.get_resource::<Time<Virtual>>().map(Time::elapsed).unwrap_or_default();
        let real = world.get_resource::<Time<Real>>().map(Time::elapsed).unwrap_or_default();
        Self { game, real }
    }

    /// Does `work` with clocks whose deltas reach back to this moment.
    pub fn with_deltas_since<R>(self, world: &mut World, work: impl FnOnce(&mut World) -> R) -> R {
        with_delta_since::<(), R>(world, self.game, |world| {
            with_delta_since::<Virtual, R>(world, self.game, |world| {
                with_delta_since::<Real, R>(world, self.real, work)
            })
        })
    }
}

/// Does `work` with a `Time<T>` whose delta starts at the elapsed time `since`, and then puts the usual clock back.
fn with_delta_since<T: Copy + Default + Send + Sync + 'static, R>(
    world: &mut World,
    since: Duration,
    work: impl FnOnce(&mut World) -> R,
) -> R {
    let usual = world.get_resource_mut::<Time<T>>().map(|mut time| {
        let mut longer = Time::new_with(*time.context());
        longer.set_wrap_period(time.wrap_period());
        longer.advance_to(since.min(time.elapsed()));
        longer.advance_to(time.elapsed());
        std::mem::replace(time.bypass_change_detection(), longer)
    });
    let result = work(world);
    if let Some((mut usual, mut time)) = usual.zip(world.get_resource_mut::<Time<T>>()) {
        // The system may have paused the game, which the context holds.
        *usual.context_mut() = *time.context();
        *time.bypass_change_detection() = usual;
    }
    result
}
