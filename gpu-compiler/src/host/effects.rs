//! Effects as calls of the runtime's `host` module.

use super::{Printer, operand};
use crate::ir::*;

impl Printer<'_> {
    pub(super) fn effect(&mut self, result: Option<Value>, effect: &Effect, arguments: &[Value]) {
        let names: Vec<String> = arguments.iter().map(|argument| operand(self.kernel, *argument)).collect();
        let code = match effect {
            Effect::Atomic(operation, ordering) => {
                let ty = self.kernel.ty(result.unwrap_or(arguments[arguments.len() - 1]));
                return self.guarded(result, arguments[1], &atomic(*operation, *ordering, ty, &names));
            }
            Effect::Fence(Ordering::Relaxed) => return,
            Effect::Fence(ordering) => format!("::core::sync::atomic::fence(host::Ordering::{ordering:?})"),
            Effect::Barrier(Level::Warp) => "thread.sync_warp().await".into(),
            Effect::Barrier(Level::Cluster) => "thread.sync_cluster().await".into(),
            Effect::Barrier(_) => "thread.sync_block().await".into(),
            Effect::Shuffle(kind) => {
                let (bits, selector) = (&names[0], format!("({} & 31)", names[1]));
                let lane = match kind {
                    Shuffle::Index => selector,
                    Shuffle::Up => format!("thread.lane().wrapping_sub({selector})"),
                    Shuffle::Down => format!("thread.lane() + {selector}"),
                    Shuffle::Xor => format!("thread.lane() ^ {selector}"),
                };
                format!("thread.exchange({bits}).await.of_lane({lane}).unwrap_or({bits})")
            }
            Effect::Ballot => format!("thread.exchange({} as u32).await.ballot()", names[0]),
            Effect::MapShared => format!("thread.map_shared({}, {})", names[0], names[1]),
            Effect::Print(site) => format!("host::print(hidden, {site}, &[{}])", names.join(", ")),
            Effect::Assembly { .. } => unreachable!("inline PTX is only ever under a test of the target"),
            Effect::Healthy if self.waits => "failure.is_none()".into(),
            Effect::Healthy => "true".into(),
            Effect::Report => "host::report(hidden, failure)".into(),
            Effect::Exit => "return host::report(hidden, failure)".into(),
            Effect::AnyFailure => "host::any_failure(hidden)".into(),
        };
        self.guarded(result, Value(1), &code);
    }
}

fn atomic(operation: Atomic, ordering: Ordering, ty: Type, names: &[String]) -> String {
    let place = format!("{}.cast::<{}>(), host::Ordering::{ordering:?}", names[0], ty.name());
    let updated = match operation {
        Atomic::Load => return format!("host::load_ordered({place})"),
        Atomic::Store | Atomic::Swap => names[2].clone(),
        Atomic::CompareExchange => format!("if old == {} {{ {} }} else {{ old }}", names[2], names[3]),
        Atomic::Add if ty.is_float() => format!("old + {}", names[2]),
        Atomic::Add => format!("old.wrapping_add({})", names[2]),
        Atomic::Minimum => format!("old.min({})", names[2]),
        Atomic::Maximum => format!("old.max({})", names[2]),
        Atomic::And => format!("old & {}", names[2]),
        Atomic::Or => format!("old | {}", names[2]),
        Atomic::Xor => format!("old ^ {}", names[2]),
    };
    format!("host::update({place}, |old| {updated})")
}
