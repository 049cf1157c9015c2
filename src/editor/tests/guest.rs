//! The editor on a game of another engine: a camera that follows a player, with no engine at all.

use super::*;
use crate::attach::Server;
use crate::error::{Place, Result};
use crate::subject::{
    Call, Change, Departure, Flicks, Flow, Frame, Guest, GuestRun, Hook, Leash, Line, Lines, Look, Party, Patch, Role,
    Ruling, Run, SECOND, Subject, SystemRow, Timing, Write,
};
use crate::value::EntityId;

const DT: Flicks = SECOND / 50;

#[derive(Clone, Copy)]
struct Chase {
    order: [&'static str; 2],
    frame: i64,
    camera: i64,
}

const RECORDED: Chase = Chase { order: ["follow", "walk"], frame: 0, camera: 0 };

fn party(name: &str, is_task: bool) -> Party {
    Party { id: EntityId::declared(name), name: name.into(), kind: name.to_uppercase().into(), is_task }
}

impl Guest for Chase {
    fn last(&self) -> u64 {
        100
    }

    fn real_dt(&self, frame: u64) -> Option<Flicks> {
        (frame <= 100).then_some(DT)
    }

    fn replay_from(&self, frame: u64) -> Result<Box<dyn GuestRun>> {
        let mut run = *self;
        for _ in 0..frame {
            assert!(run.step(None, &[], Look::Nothing).is_ok());
        }
        Ok(Box::new(run))
    }

    fn subject(&self, _: u64, _: u64) -> Result<Box<dyn Subject>> {
        Err(crate::Error::input("this one cannot be checked"))
    }

    fn place(&self, _: Line) -> Option<Place> {
        None
    }

    fn departure(&self) -> Option<Departure> {
        None
    }

    fn reordered(&self, patch: &Patch) -> Result<Arc<dyn Guest>> {
        assert_eq!(crate::seam::orders_of(patch), [["walk", "follow"]]);
        Ok(Arc::new(Self { order: ["walk", "follow"], ..RECORDED }))
    }

    fn leash(&self) -> Option<Arc<dyn Leash>> {
        None
    }
}

impl Run for Chase {
    fn step(&mut self, _: Option<Flicks>, _: &[Change], _: Look) -> Result<Frame, Box<crate::subject::FailedFrame>> {
        let order = self.order;
        let call = |(index, system): (usize, &str)| {
            let (owner, to) = if system == "walk" { ("player", self.frame + 1) } else { ("camera", self.frame) };
            let from = std::mem::replace(if system == "walk" { &mut self.frame } else { &mut self.camera }, to);
            let (from, to) = (Value::Int(from), Value::Int(to));
            Call {
                index,
                task: party(system, true),
                entity: None,
                hook: Hook::Run,
                role: Role::Game,
                dt: DT,
                step: None,
                sort: 0,
                priority: 0,
                list: None,
                flow: Flow::Cont,
                reads: Vec::new(),
                writes: vec![Write {
                    owner: party(owner, false),
                    path: "x".into(),
                    from,
                    to,
                    line: None,
                    shares: Vec::new(),
                }],
                lives: Vec::new(),
                draws: 0,
                effects: 0,
                lines: Lines::default(),
            }
        };
        Ok(Frame { calls: order.into_iter().enumerate().map(call).collect(), ..Frame::default() })
    }

    fn clock(&self) -> Flicks {
        self.frame * DT
    }

    fn state(&self, _: EntityId) -> Option<Value> {
        None
    }

    fn states(&self) -> Vec<(Party, Value)> {
        let state = |(name, x)| (party(name, false), Value::Struct(vec![("x".into(), Value::Int(x))]));
        [("player", self.frame), ("camera", self.camera)].map(state).into()
    }

    fn rule(&mut self, _: usize) -> Ruling {
        Ruling::Holds
    }

    fn work(&self) -> u64 {
        0
    }
}

impl GuestRun for Chase {
    fn timing(&self) -> Timing {
        Timing { time: self.clock(), real_dt: DT, dt: DT, longest_frame: SECOND, fixed_step: DT, ..Timing::default() }
    }

    fn systems(&self) -> Vec<SystemRow> {
        let row = |name: &str| SystemRow {
            party: party(name, true),
            schedule: "Update".into(),
            cost: Some(Duration::from_micros(5)),
            is_games: name != "clock",
            ambiguous_with: Vec::new(),
        };
        self.order.into_iter().chain(["clock"]).map(row).collect()
    }
}

fn attached() -> (Window, Server) {
    let mut window = Window::on("Scene()");
    let server = Server::for_a_guest_in(window.folder.path(), Arc::new(RECORDED)).unwrap();
    window.look_for_a_game();
    window.until(|window| window.shows("System follow"));
    (window, server)
}

#[test]
fn only_what_applies_is_shown() {
    let (mut window, _server) = attached();
    for absent in ["System clock", "Forward a task", "Long frame", "Explore", "Add an entity", "Breakpoints", "Plots"] {
        assert!(!window.shows(absent), "{absent}");
    }
    window.click("Bevy's own systems too");
    assert!(window.shows("System clock") && window.shows("Fixed steps a second"));
}

#[test]
fn a_replay_is_stepped_questioned_reordered_and_put_back() {
    let (mut window, _server) = attached();
    window.click("Entity camera");
    for _ in 0..3 {
        window.click("Forward a frame");
    }
    window.until(|window| window.frame() == 4 && *window.field("x") == Value::Int(3));
    window.click("Who changed camera.x");
    window.until(|window| window.shows("Frame 4, follow: 2 → 3"));
    window.drag_below("System follow", "System walk");
    window.until(|window| *window.field("x") == Value::Int(4));
    window.press(Modifiers::COMMAND, Key::Z);
    window.until(|window| *window.field("x") == Value::Int(3));
    window.click("Run");
    window.until(|window| window.frame() == 100 && window.snapshot().is_paused());
}
