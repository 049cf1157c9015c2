//! Reads the raw bytes of a component or resource, which needs no `Reflect`. They say nothing of its fields, and
//! padding holds junk, so they are never compared between replays. They serve to recognise a random number generator by
//! how its bytes change, and to show which variant a one-byte `State` enum has.

use bevy_ecs::component::ComponentId;
use bevy_ecs::prelude::{Entity, World};

/// Copies the component's memory. `None` if the entity does not have it.
#[expect(unsafe_code, reason = "a type that is known only at run time can be read in no other way")]
pub fn of(world: &World, entity: Entity, id: ComponentId) -> Option<Vec<u8>> {
    let size = world.components().get_info(id)?.layout().size();
    let source = world.get_by_id(entity, id)?;
    let mut bytes = vec![0_u8; size];
    // SAFETY: Bevy's pointer is valid for the size of the component while the world is borrowed, and `bytes` has that
    // size. The copy may bring in padding, which Rust regards as uninitialised. The empty assembly block is given the
    // buffer and may write to it for all that the compiler knows, so afterwards every byte has some fixed value.
    unsafe {
        std::ptr::copy_nonoverlapping(source.as_ptr(), bytes.as_mut_ptr(), size);
        std::arch::asm!("/* {0} */", in(reg) bytes.as_mut_ptr(), options(nostack, preserves_flags));
    }
    Some(bytes)
}
