//! Statements: effects and structured control flow.

use nanoserde::{DeBin, SerBin};

use super::{Label, Level, Location, Value, Variable};

/// An action, and the source that it comes from.
#[derive(Clone, Debug, SerBin, DeBin)]
pub struct Statement {
    /// What happens.
    pub action: Action,
    /// Where the user wrote it.
    pub location: Location,
}

/// What a statement does. A value is in scope from its statement to the end of the list that holds it.
#[derive(Clone, Debug, SerBin, DeBin)]
pub enum Action {
    /// Computes a value from its [`Definition`](super::Definition).
    Let(Value),
    /// Reads a variable.
    Get(Value, Variable),
    /// Writes a variable.
    Set(Variable, Value),
    /// Reads one, two or four adjacent values of one type. They are zero if the guard is false.
    Load(Vec<Value>, Access),
    /// Writes one, two or four adjacent values of one type.
    Store(Access, Vec<Value>),
    /// Records a failure at a site unless the value holds, and goes on. So it proves nothing to later statements.
    Check(Value, u32),
    /// Results, an effect, and its arguments.
    Effect(Vec<Value>, Effect, Vec<Value>),
    /// Runs the first list if the value holds, else the second.
    If(Value, Vec<Statement>, Vec<Statement>),
    /// Runs a list once.
    Scope(Label, Vec<Statement>),
    /// Runs a list until it breaks.
    Loop(Loop),
    /// Leaves an enclosing scope or loop.
    Break(Label),
}

/// A place in memory, aligned to the whole size of what is moved.
#[derive(Clone, Copy, Debug, SerBin, DeBin)]
pub struct Access {
    /// A pointer.
    pub address: Value,
    /// Nothing is touched unless this holds.
    pub guard: Value,
}

/// A repeated list of statements.
#[derive(Clone, Debug, SerBin, DeBin)]
pub struct Loop {
    /// What a break names.
    pub label: Label,
    /// What ends the loop, if more than a break does.
    pub counter: Option<Counter>,
    /// How far it may be unrolled.
    pub unroll: Unroll,
    /// One iteration.
    pub body: Vec<Statement>,
}

/// An index that runs from `start` while it is below `end`. Adding the positive `step` never wraps.
#[derive(Clone, Copy, Debug, SerBin, DeBin)]
pub struct Counter {
    /// The value that the body sees.
    pub index: Value,
    /// The first index.
    pub start: Value,
    /// The bound.
    pub end: Value,
    /// The distance between indices.
    pub step: Value,
    /// Who shares the iterations. Such a loop counts a `u64` from 0 by 1.
    pub work: Option<Work>,
}

/// Who shares the iterations of a work loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, SerBin, DeBin)]
pub enum Work {
    /// All threads.
    Grid,
    /// All blocks.
    Blocks,
    /// All warps.
    Warps,
    /// The threads of one block.
    Threads,
    /// The threads of one warp.
    Lanes,
}

/// How far a loop may be unrolled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, SerBin, DeBin)]
pub enum Unroll {
    /// As far as seems to pay.
    Auto,
    /// Wholly; its number of iterations must be a constant.
    Full,
    /// This many times.
    By(u32),
    /// It is a work loop in which no worker has more than one iteration or chunk.
    Once,
    /// Not at all, and nothing in it is worth more code: it is a fallback or a remainder.
    Cold,
}

/// What goes beyond plain memory and variables.
#[derive(Clone, Debug, PartialEq, SerBin, DeBin)]
pub enum Effect {
    /// `(address, guard, operands..)`, giving the old value unless it is a store.
    Atomic(Atomic, Ordering),
    /// Orders this thread's accesses for the whole device.
    Fence(Ordering),
    /// Waits for all threads of a level, and orders their accesses. For the grid it waits for the block alone,
    /// and says that all blocks must get here and be resident together, for library code to build on.
    Barrier(Level),
    /// `(bits: u32, selector: u32)`, giving another lane's bits, or its own where there is no such lane.
    Shuffle(Shuffle),
    /// `(bool)`, giving a `u32` with a bit for each lane.
    Ballot,
    /// `(pointer into shared memory, rank: u32)`, giving the same place in another block of the cluster.
    MapShared,
    /// Logs its `u64` arguments for a site.
    Print(u32),
    /// Inline PTX. `{n}` names the nth of the results followed by the arguments, and `{{` and `}}` are braces.
    Assembly {
        /// The instructions.
        template: String,
        /// Whether the results start as the last arguments. Such PTX relies on no check, and may wait for other threads.
        in_place: bool,
    },
    /// Gives whether no check of this thread has failed.
    Healthy,
    /// Publishes this thread's failure, if it has one.
    Report,
    /// Publishes this thread's failure, if it has one, and ends the thread.
    Exit,
    /// Gives whether any thread has published a failure.
    AnyFailure,
}

/// An indivisible access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, SerBin, DeBin)]
#[expect(missing_docs, reason = "named as in `std::sync::atomic`")]
pub enum Atomic {
    Load,
    Store,
    Swap,
    CompareExchange,
    Add,
    Minimum,
    Maximum,
    And,
    Or,
    Xor,
}

/// How an atomic access orders others.
#[derive(Clone, Copy, Debug, PartialEq, Eq, SerBin, DeBin)]
#[expect(missing_docs, reason = "named as in `std::sync::atomic`")]
pub enum Ordering {
    Relaxed,
    Release,
    Acquire,
    AcqRel,
    SeqCst,
}

/// Which lane a shuffle reads. The selector is taken modulo 32.
#[derive(Clone, Copy, Debug, PartialEq, Eq, SerBin, DeBin)]
pub enum Shuffle {
    /// The selector.
    Index,
    /// Its own less the selector.
    Up,
    /// Its own plus the selector.
    Down,
    /// Its own with the selector's bits flipped.
    Xor,
}

impl Loop {
    /// Whether there is another loop in it.
    pub fn has_inner_loop(&self) -> bool {
        contains(&self.body, &|action| matches!(action, Action::Loop(_)))
    }
}

impl Effect {
    /// The threads that must all get here together, if any.
    pub fn collective(&self) -> Option<Level> {
        match self {
            Self::Barrier(level) => Some(*level),
            Self::Shuffle(_) | Self::Ballot => Some(Level::Warp),
            _ => None,
        }
    }
}

impl Action {
    /// The lists of statements directly inside it.
    pub fn children(&self) -> [&[Statement]; 2] {
        match self {
            Self::If(_, then, otherwise) => [then, otherwise],
            Self::Scope(_, body) | Self::Loop(Loop { body, .. }) => [body, &[]],
            _ => [&[], &[]],
        }
    }

    /// The values that it defines.
    pub fn results(&self) -> &[Value] {
        match self {
            Self::Let(value) | Self::Get(value, _) => std::slice::from_ref(value),
            Self::Loop(Loop { counter: Some(counter), .. }) => std::slice::from_ref(&counter.index),
            Self::Load(results, _) | Self::Effect(results, ..) => results,
            _ => &[],
        }
    }

    /// The memory that it touches, and whether it may write there.
    pub fn access(&self) -> Option<(Access, bool)> {
        match self {
            Self::Load(_, access) => Some((*access, false)),
            Self::Store(access, _) => Some((*access, true)),
            Self::Effect(_, Effect::Atomic(..), arguments) => {
                Some((Access { address: arguments[0], guard: arguments[1] }, true))
            }
            _ => None,
        }
    }
}

/// Visits each statement, before those inside it.
pub fn walk<'a>(statements: &'a [Statement], visit: &mut dyn FnMut(&'a Statement)) {
    for statement in statements {
        visit(statement);
        match &statement.action {
            Action::If(_, then, otherwise) => {
                walk(then, visit);
                walk(otherwise, visit);
            }
            Action::Scope(_, body) | Action::Loop(Loop { body, .. }) => walk(body, visit),
            _ => {}
        }
    }
}

/// Whether any action, at any depth, passes the test.
pub fn contains(statements: &[Statement], test: &dyn Fn(&Action) -> bool) -> bool {
    for Statement { action, .. } in statements {
        let inside = match action {
            Action::If(_, then, otherwise) => contains(then, test) || contains(otherwise, test),
            Action::Scope(_, body) | Action::Loop(Loop { body, .. }) => contains(body, test),
            _ => false,
        };
        if inside || test(action) {
            return true;
        }
    }
    false
}

/// The number of statements at any depth.
pub fn size(statements: &[Statement]) -> usize {
    let mut count = 0;
    walk(statements, &mut |_| count += 1);
    count
}

/// The text of an [`Effect::Assembly`] with these operands, or `None` if a brace names none of them.
pub fn fill(template: &str, operands: &[String]) -> Option<String> {
    let (mut text, mut rest) = (String::new(), template);
    while let Some(brace) = rest.find(['{', '}']) {
        let (before, after) = rest.split_at(brace);
        text.push_str(before);
        if after.starts_with("{{") || after.starts_with("}}") {
            text.push_str(&after[..1]);
            rest = &after[2..];
        } else {
            let (position, following) = after.strip_prefix('{')?.split_once('}')?;
            text.push_str(operands.get(position.parse::<usize>().ok()?)?);
            rest = following;
        }
    }
    Some(text + rest)
}
