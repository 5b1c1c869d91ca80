//! Loads, stores and atomics, with their checks.

use gpu_compiler::syntax::{Class, Type};

use super::thread::{Running, Thread};
use super::{Fault, Outcome};
use crate::ErrorKind;
use crate::memory::{Memory, Region};
use crate::order::{Record, Strong};
use crate::program::{Access, Atomic, LocalByte, Mode, Slot, Space, address, extend};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Use {
    Read,
    Write,
    Update,
}

/// Bytes that an access may use, aligned to its size.
#[derive(Clone, Copy)]
struct Target {
    host: u64,
    space: Space,
}

impl Running<'_, '_> {
    pub fn load(&mut self, access: &Access, results: &[Slot]) -> Outcome<()> {
        let target = self.reach(access, self.thread.get(access.base), Use::Read)?;
        for (index, &result) in results.iter().enumerate() {
            self.thread.set(result, extend(access.ty, target.read(access.ty, index)));
        }
        self.synchronize(access, target, Use::Read);
        Ok(())
    }

    pub fn store(&mut self, access: &Access, values: &[Slot]) -> Outcome<()> {
        let target = self.reach(access, self.thread.get(access.base), Use::Write)?;
        for (index, &value) in values.iter().enumerate() {
            self.grid.changes += u64::from(target.write(access.ty, index, self.thread.get(value)));
        }
        self.synchronize(access, target, Use::Write);
        Ok(())
    }

    pub fn atomic(&mut self, atomic: &Atomic) -> Outcome<()> {
        let Atomic { access, operation, mode, operands: [a, b], result } = atomic;
        let target = self.reach(access, self.thread.get(access.base), Use::Update)?;
        let flushes = access.ty == Type::new(Class::Float, 32) && target.space == Space::Global;
        let mode = Mode { flushes_operands: flushes, flushes_result: flushes, ..*mode };
        let old = target.read(access.ty, 0);
        let new = operation(&mode, old, self.thread.get(*a), self.thread.get(*b));
        self.grid.changes += u64::from(target.write(access.ty, 0, new));
        self.thread.set(*result, old);
        self.synchronize(access, target, Use::Update);
        Ok(())
    }

    pub fn read_generic(&mut self, address: u64, size: usize) -> Outcome<u64> {
        let ty = Type::new(Class::Bits, size as u8 * 8);
        Ok(self.reach(&Access::weak(Space::Generic, ty), address, Use::Read)?.read(ty, 0))
    }

    fn synchronize(&mut self, access: &Access, target: Target, usage: Use) {
        let (grid, thread) = (&mut *self.grid, &mut *self.thread);
        if usage == Use::Write {
            grid.releases.overwrite(target.host);
        }
        let Some(scope) = access.scope else { return };
        grid.polls += u64::from(usage != Use::Write);
        if !grid.is_checked() {
            return;
        }
        let strong = Strong { id: thread.id, address: target.host, scope, cluster_blocks: grid.plan.cluster_blocks };
        if usage != Use::Write {
            grid.releases.read(&strong, access.acquires, &mut thread.knowledge);
        }
        if usage != Use::Read {
            let published =
                access.releases.then(|| thread.knowledge.published(thread.id, &mut self.blocks[self.rank].time));
            grid.releases.write(&strong, published, &thread.knowledge);
        }
    }

    /// Finds and checks the bytes of an access.
    fn reach(&mut self, access: &Access, base: u64, usage: Use) -> Outcome<Target> {
        let (space, mut address) = resolve(access.space, base.wrapping_add(access.offset));
        let (grid, thread, size) = (&mut *self.grid, &mut *self.thread, access.size);
        let (is_checked, time, cluster_blocks) =
            (grid.is_checked(), self.blocks[self.rank].time, grid.plan.cluster_blocks);
        let is_aligned = address & (size as u64 - 1) == 0;
        let what = move || format!("{} of {size} bytes", ["a read", "a write", "an atomic operation"][usage as usize]);
        if !is_aligned {
            return Err(thread.fault(ErrorKind::Misaligned, format!("{} at {address:#x} is misaligned", what())));
        }
        let (memory, variables): (&mut Memory, _) = match space {
            Space::Local => return thread.reach_local(address as usize, size, usage, is_checked),
            Space::Parameter => (&mut grid.parameters, None),
            Space::Shared | Space::SharedCluster => {
                let rank = (address as usize >> address::RANK_SHIFT).checked_sub(1).unwrap_or(self.rank);
                let is_allowed = rank == self.rank || space == Space::SharedCluster;
                let Some(block) = self.blocks.get_mut(rank).filter(|block| is_allowed && block.live_warps != 0) else {
                    let cause = "is not in the shared memory of a running block that the instruction can reach";
                    return Err(thread.fault(ErrorKind::OutOfBounds, format!("{} at {address:#x} {cause}", what())));
                };
                address &= (1 << address::RANK_SHIFT) - 1;
                (&mut block.shared, None)
            }
            Space::Global | Space::Generic => (grid.memory, Some(&mut *grid.variables)),
        };
        let mut variables = variables;
        let found = memory.find(address, size).or_else(|| variables.as_mut()?.find(address, size));
        let Some((region, offset)) = found else {
            let regions = memory.regions().iter().chain(variables.iter().flat_map(|variables| variables.regions()));
            let message = format!("{} is out of bounds: {}", what(), nearest(regions, address));
            return Err(thread.fault(ErrorKind::OutOfBounds, message));
        };
        let place = |region: &Region| region.describe(offset as i64);
        if !region.is_writable && usage != Use::Read {
            return Err(
                thread.fault(ErrorKind::OutOfBounds, format!("{} is to read-only memory: {}", what(), place(region)))
            );
        }
        if is_checked && region.is_writable {
            let (writes, scope) = (usage != Use::Read, access.scope);
            let record = Record { id: thread.id, time, step: thread.step, writes, scope, bytes: 0 };
            let before = &thread.knowledge.before;
            // The history's words are aligned, and a region need not be.
            let start = offset + region.address as usize % 4;
            if let Err(earlier) =
                region.history.add(start..start + size, record, access.is_noncoherent, before, cluster_blocks)
            {
                let other = if earlier.writes { "write" } else { "read" };
                let cause = if access.is_noncoherent { ", which a `.nc` load need not see" } else { "" };
                let message = format!("data race at {}: {} and an earlier {other}{cause}", place(region), what());
                return Err(Fault::new(ErrorKind::Race, message, &[thread.site(), (earlier.id, earlier.step)]));
            }
            if usage == Use::Write {
                region.mark_written(offset, size);
            } else if let Some(first) = region.first_unwritten(offset, size) {
                let message = format!("{} finds uninitialized memory: {}", what(), region.describe(first as i64));
                return Err(thread.fault(ErrorKind::Uninitialized, message));
            }
        }
        Ok(Target { host: region.host + offset as u64, space })
    }
}

impl Thread {
    fn reach_local(&mut self, address: usize, size: usize, usage: Use, is_checked: bool) -> Outcome<Target> {
        let states = self.local_states.get_mut(address..address + size);
        let Some(states) = states.filter(|states| !states.contains(&LocalByte::Outside)) else {
            let message = format!("an access of {size} bytes at {address:#x} is outside every local variable");
            return Err(self.fault(ErrorKind::OutOfBounds, message));
        };
        if usage == Use::Write {
            states.fill(LocalByte::Written);
        } else if is_checked && states.contains(&LocalByte::Unwritten) {
            let message = format!("a read of {size} bytes at {address:#x} finds uninitialized local memory");
            return Err(self.fault(ErrorKind::Uninitialized, message));
        }
        Ok(Target { host: self.local.as_mut_ptr() as u64 + address as u64, space: Space::Local })
    }
}

impl Target {
    fn read(self, ty: Type, index: usize) -> u64 {
        // SAFETY: `reach` found all elements of the access in live memory.
        unsafe {
            match ty.bits {
                8 => (self.host as *const u8).add(index).read().into(),
                16 => (self.host as *const u16).add(index).read_unaligned().into(),
                32 => (self.host as *const u32).add(index).read_unaligned().into(),
                _ => (self.host as *const u64).add(index).read_unaligned(),
            }
        }
    }

    /// Returns whether other threads can see a change.
    fn write(self, ty: Type, index: usize, value: u64) -> bool {
        let old = self.read(ty, index);
        // SAFETY: as for `read`, and the memory is writable.
        unsafe {
            match ty.bits {
                8 => (self.host as *mut u8).add(index).write(value as u8),
                16 => (self.host as *mut u16).add(index).write_unaligned(value as u16),
                32 => (self.host as *mut u32).add(index).write_unaligned(value as u32),
                _ => (self.host as *mut u64).add(index).write_unaligned(value),
            }
        }
        self.space != Space::Local && (old ^ value) << (64 - ty.bits) != 0
    }
}

/// The state space that an address is in, and the address there.
fn resolve(space: Space, address: u64) -> (Space, u64) {
    const WINDOWS: [(Space, u64); 3] = [
        (Space::SharedCluster, address::SHARED_WINDOW),
        (Space::Local, address::LOCAL_WINDOW),
        (Space::Parameter, address::PARAMETER_WINDOW),
    ];
    match space {
        Space::Global => (space, address),
        Space::Generic => {
            let mut inside = WINDOWS.iter().map(|&(space, window)| (space, address.wrapping_sub(window)));
            inside.find(|&(_, address)| address < address::WINDOW_BYTES).unwrap_or((Space::Global, address))
        }
        _ => (space, address % address::WINDOW_BYTES),
    }
}

/// Describes `address` from the region that it most likely overran.
fn nearest<'a>(regions: impl Iterator<Item = &'a Region>, address: u64) -> String {
    let distance =
        |region: &Region| address.abs_diff(address.clamp(region.address, region.address + region.length as u64));
    match regions.min_by_key(|region| distance(region)) {
        Some(region) if distance(region) < 1 << 20 => region.describe(address.wrapping_sub(region.address) as i64),
        _ => format!("no allocation is near {address:#x}"),
    }
}
