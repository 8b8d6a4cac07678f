//! A history as data, and how one is drawn.

use fastrand::Rng;

use crate::kit::conformance::{Case, Trouble, troubles};
use crate::kit::engine::Release;

/// Numbers stand for choices among whatever is there by then, so any move can be left out.
#[derive(Debug, Clone)]
pub enum Move {
    Edit {
        resource: usize,
        edit: Edit,
    },
    /// Goes back to the program as it was before this many commands.
    Revert {
        commands: usize,
        names_too: bool,
    },
    Up {
        options: Options,
        fault: Option<Strike>,
    },
    Refresh,
    Destroy {
        continue_on_error: bool,
        fault: Option<Strike>,
    },
    RenameStack,
    /// Destroys a copy of the state from before the last complete destroy.
    DestroyOldCopy,
    /// Runs `up` and does what its errors say, until it succeeds.
    FollowAdvice,
    /// Keeps the state and the program.
    Export,
    /// Runs `restore` on the last export, and goes back to its program. A fault leads to a second try.
    Restore {
        fault: Option<Strike>,
    },
}

#[derive(Debug, Clone, Copy)]
pub enum Edit {
    Rename {
        alias: bool,
    },
    /// Under a new name, with the `import` option.
    Import,
    OtherProvider,
    /// One of two fixed names, or a generated one.
    CloudName(Option<usize>),
    Immutable(Option<usize>),
    Mutable(usize),
    Duplicate,
    Remove,
    DeleteBeforeReplace,
    ReplaceOnChanges,
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Options {
    pub refresh: bool,
    pub continue_on_error: bool,
    pub target: Option<usize>,
    pub replace: Option<usize>,
    pub crash_after: Option<usize>,
}

/// A fault at one request of a command.
#[derive(Debug, Clone)]
pub struct Strike {
    pub trouble: Trouble,
    pub request: usize,
}

#[derive(Clone)]
pub struct History {
    pub seed: u64,
    /// A case with its ancestors, oldest first. The program begins with one resource of each.
    pub family: Vec<Case>,
    pub release: Release,
    /// Edits of the first program come first.
    pub moves: Vec<Move>,
}

impl Move {
    /// The oldest engine makes that a replacement, which the model does not follow.
    pub fn changes_provider(&self) -> bool {
        matches!(self, Self::Edit { edit: Edit::OtherProvider, .. })
    }
}

impl History {
    pub fn case(&self) -> &Case {
        self.family.last().expect("a family has a member")
    }

    pub fn draw(case: &Case, all: &[Case], seed: u64) -> Self {
        // Cases that share a seed should not share their moves.
        let salt = case.name.bytes().fold(0u64, |salt, byte| salt.wrapping_mul(31) ^ u64::from(byte));
        let mut rng = Rng::with_seed(seed ^ salt.rotate_left(32));
        let family = if rng.u8(..4) == 0 { vec![case.clone()] } else { case.family(all) };

        let named = |resource| Move::Edit { resource, edit: Edit::CloudName(rng.bool().then_some(0)) };
        let mut moves: Vec<_> = (0..family.len()).map(named).collect();
        moves.push(up(&mut rng, true));
        for _ in 0..rng.usize(1..=4) {
            for _ in 0..rng.usize(..=2) + rng.usize(..=1) {
                moves.push(edit(&mut rng));
            }
            moves.extend(commands(&mut rng));
        }
        let release = if rng.bool() && !moves.iter().any(Move::changes_provider) {
            Release::Oldest
        } else {
            Release::Newest
        };
        Self { seed, family, release, moves }
    }
}

fn edit(rng: &mut Rng) -> Move {
    let edit = match rng.u8(..24) {
        0..4 => return Move::Revert { commands: rng.usize(..2), names_too: rng.bool() },
        4..7 => Edit::Rename { alias: false },
        7..9 => Edit::Rename { alias: true },
        9..11 => Edit::Import,
        11..13 => Edit::OtherProvider,
        13..16 => Edit::CloudName((rng.u8(..4) > 0).then(|| rng.usize(..2))),
        16..18 => Edit::Immutable((rng.u8(..4) > 0).then(|| rng.usize(..64))),
        18..20 => Edit::Mutable(rng.usize(..64)),
        20 => Edit::Duplicate,
        21 => Edit::Remove,
        22 => Edit::DeleteBeforeReplace,
        _ => Edit::ReplaceOnChanges,
    };
    Move::Edit { resource: rng.usize(..64), edit }
}

fn commands(rng: &mut Rng) -> Vec<Move> {
    let destroy = |fault| Move::Destroy { continue_on_error: false, fault };
    match rng.u8(..27) {
        24.. => {
            let mistake = match rng.u8(..4) {
                0 => vec![destroy(strike(rng, 3))],
                1 => vec![destroy(None), up(rng, true)],
                _ => vec![edit(rng), up(rng, false)],
            };
            [vec![Move::Export], mistake, vec![Move::Restore { fault: refusal(rng) }]].concat()
        }
        0 => vec![Move::Refresh],
        1 | 2 => vec![Move::Destroy { continue_on_error: rng.bool(), fault: strike(rng, 2) }],
        3 => vec![destroy(None), up(rng, true), Move::DestroyOldCopy],
        4 => vec![Move::RenameStack],
        5..8 => vec![Move::FollowAdvice],
        8..11 => {
            let options = Options { crash_after: Some(usize::MAX), ..Options::default() };
            vec![
                Move::Up { options, fault: None },
                Move::Revert { commands: 1, names_too: false },
                up(rng, false),
            ]
        }
        _ => vec![up(rng, false)],
    }
}

fn up(rng: &mut Rng, plain: bool) -> Move {
    if plain {
        return Move::Up { options: Options::default(), fault: strike(rng, 10) };
    }
    let mut one_in = |odds: u8| (rng.u8(..odds) == 0).then(|| rng.usize(..64));
    let options = Options {
        refresh: one_in(5).is_some(),
        continue_on_error: one_in(2).is_some(),
        target: one_in(10),
        replace: one_in(5),
        crash_after: one_in(8),
    };
    Move::Up { options, fault: strike(rng, 4) }
}

fn strike(rng: &mut Rng, odds: u8) -> Option<Strike> {
    let wanted = [
        "403",
        "cancel",
        "cancel-applied",
        "applied-500",
        "applied-dropped",
        "kill-no-answer",
        "kill-applied",
    ];
    one_of(rng, odds, &wanted)
}

/// No engine runs during a restore, so there is none to cancel or kill.
fn refusal(rng: &mut Rng) -> Option<Strike> {
    one_of(rng, 3, &["403", "applied-500", "applied-dropped"])
}

fn one_of(rng: &mut Rng, odds: u8, wanted: &[&str]) -> Option<Strike> {
    let name = (rng.u8(..odds) == 0).then(|| wanted[rng.usize(..wanted.len())])?;
    let trouble = troubles().into_iter().find(|trouble| trouble.name == name).expect("the sweep has it");
    Some(Strike { trouble, request: rng.usize(..4) * rng.usize(1..=4) + rng.usize(..3) })
}
