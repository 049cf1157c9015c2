//! A miner rides a cart through a mine, and collects gems. It needs no plugin, and has a little of all that the editor's
//! viewport draws. The bug is that nothing orders `ride` after `roll`, so the miner may sit where the cart was a frame ago.

use bevy::prelude::*;

const TILE: f32 = 64.0;
const TILES: usize = 150;
const SPEED: f32 = 520.0;

/// The cells of the sprite sheet. The cart has two, for its wheels.
enum Cell {
    Cart = 0,
    Miner = 2,
    Gem,
    Track,
    Beam,
    Lamp,
}

#[derive(Component)]
struct Cart;

#[derive(Component)]
struct Miner;

#[derive(Component)]
struct Gem;

#[derive(Resource, Default, Reflect)]
struct Gems(u32);

pub fn build(app: &mut App, has_bug: bool) {
    app.insert_resource(ClearColor(Color::srgb_u8(38, 32, 52))).init_resource::<Gems>().add_systems(Startup, setup);
    if has_bug {
        app.add_systems(Update, ((roll, follow, collect).chain(), ride));
    } else {
        app.add_systems(Update, (roll, ride, follow, collect).chain());
    }
}

fn setup(
    mut commands: Commands,
    assets: Res<AssetServer>,
    mut layouts: ResMut<Assets<TextureAtlasLayout>>,
    mut meshes: ResMut<Assets<Mesh>>,
    mut materials: ResMut<Assets<ColorMaterial>>,
) {
    let layout = layouts.add(TextureAtlasLayout::from_grid(UVec2::splat(16), 7, 1, None, None));
    let sprite = |cell: Cell| Sprite {
        custom_size: Some(Vec2::splat(TILE)),
        ..Sprite::from_atlas_image(
            assets.load("mine.png"),
            TextureAtlas { layout: layout.clone(), index: cell as usize },
        )
    };
    commands.spawn((Name::new("camera"), Camera2d, Msaa::Off, Transform::from_xyz(0.0, 50.0, 0.0)));
    commands.spawn((Name::new("cart"), Cart, sprite(Cell::Cart), Transform::from_xyz(0.0, -4.0, 3.0)));
    commands.spawn((Name::new("miner"), Miner, sprite(Cell::Miner), Transform::from_xyz(0.0, 28.0, 2.0)));
    commands.spawn((Name::new("score"), Text::new("Gems 0"), Node { left: px(10), top: px(6), ..default() }));
    let mine = commands.spawn((Name::new("mine"), Transform::default(), Visibility::default())).id();
    let glow =
        (Mesh2d(meshes.add(Circle::new(44.0))), MeshMaterial2d(materials.add(Color::srgba(1.0, 0.8, 0.3, 0.06))));
    for nth in 0..TILES {
        let at = |y: f32, z: f32| (Transform::from_xyz(TILE * (nth as f32 - 6.0), y, z), ChildOf(mine));
        commands.spawn((Name::new("track"), sprite(Cell::Track), at(-TILE, 1.0)));
        if nth % 4 == 0 {
            commands.spawn((Name::new("beam"), sprite(Cell::Beam), at(64.0, 0.0))).entry::<Sprite>().and_modify(
                |mut beam| {
                    beam.custom_size = Some(Vec2::new(TILE, 4.0 * TILE));
                },
            );
            commands.spawn((
                Name::new("lamp"),
                sprite(Cell::Lamp),
                at(110.0, 1.0),
                children![(glow.clone(), Transform::from_xyz(0.0, 10.0, -0.5))],
            ));
        } else if nth % 4 == 2 {
            commands.spawn((Gem, sprite(Cell::Gem), at(70.0, 1.0)));
        }
    }
    commands.spawn((
        Name::new("sign"),
        Text2d::new("Hold D"),
        TextColor(Color::srgb(1.0, 0.8, 0.3)),
        Transform::from_xyz(-16.0, 140.0, 1.0),
    ));
    commands.spawn((Name::new("secret"), sprite(Cell::Gem), Transform::from_xyz(-64.0, 70.0, 4.0), Visibility::Hidden));
}

fn roll(keys: Res<ButtonInput<KeyCode>>, time: Res<Time>, cart: Single<(&mut Transform, &mut Sprite), With<Cart>>) {
    let (mut place, mut sprite) = cart.into_inner();
    place.translation.x += SPEED * crate::direction(&keys) * time.delta_secs();
    if let Some(atlas) = &mut sprite.texture_atlas {
        atlas.index = Cell::Cart as usize + (place.translation.x.abs() / TILE) as usize % 2;
    }
}

fn ride(cart: Single<&Transform, (With<Cart>, Without<Miner>)>, mut miner: Single<&mut Transform, With<Miner>>) {
    miner.translation.x = cart.translation.x;
}

fn follow(cart: Single<&Transform, (With<Cart>, Without<Camera>)>, mut camera: Single<&mut Transform, With<Camera>>) {
    camera.translation.x = cart.translation.x;
}

fn collect(
    mut commands: Commands,
    cart: Single<&Transform, With<Cart>>,
    gems: Query<(Entity, &Transform), With<Gem>>,
    mut count: ResMut<Gems>,
    mut score: Single<&mut Text>,
) {
    for (gem, _) in gems.iter().filter(|(_, place)| (0.0..cart.translation.x).contains(&place.translation.x)) {
        commands.entity(gem).despawn();
        count.0 += 1;
        score.0 = format!("Gems {}", count.0);
    }
}
