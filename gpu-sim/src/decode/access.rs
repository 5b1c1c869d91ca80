//! Instructions that use memory or addresses.

use gpu_compiler::syntax::{self, Operand, OperandKind, Type};

use super::form::{Decoded, Form, Refusal};
use super::function::{Decoder, ZERO};
use super::operand::{ADDRESS, Sum, WORD};
use super::{float, integer};
use crate::order::Scope;
use crate::program::{Access, Atomic, Mode, Operation, Slot, Space, Step, address};

impl<'a> Decoder<'a, '_> {
    pub fn load_or_store(&mut self, form: &mut Form<'a>) -> Decoded<()> {
        let is_store = form.opcode == "st";
        let (mut access, count) = self.access(form, form.operand(usize::from(!is_store))?)?;
        access.is_noncoherent = form.take("nc") || form.opcode == "ldu";
        let slots = self.elements(form.operand(usize::from(is_store))?, is_store.then_some(access.ty))?;
        if slots.len() != count {
            return Err(Refusal::Invalid(format!("expected {count} values, found {}", slots.len())));
        }
        self.emit(if is_store {
            Step::Store(Box::new((access, slots)))
        } else {
            Step::Load(Box::new((access, slots)))
        });
        Ok(())
    }

    /// `atom` and `red`. Each lane of a vector or of a packed type is an atomic operation of its own.
    pub fn atomic(&mut self, form: &mut Form<'a>) -> Decoded<()> {
        let first = usize::from(form.opcode == "atom");
        let (mut access, count) = self.access(form, form.operand(first)?)?;
        let ty = Some(form.ty()?).filter(|ty| ty.bits >= 16).ok_or(Refusal::Lacking)?;
        (access.ty, access.size) = (Type::new(ty.class, ty.bits), usize::from(ty.bits / 8));
        access.scope = access.scope.or(Some(Scope::Device));
        form.take("noftz");
        let name = form.take_any(&["add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas"]);
        let operation: Operation = match name {
            "inc" => |mode, old, a, _| if mode.bits(old) >= mode.bits(a) { 0 } else { old.wrapping_add(1) },
            "dec" => |mode, old, a, _| if old == 0 || mode.bits(old) > mode.bits(a) { a } else { old - 1 },
            "exch" => |_, _, a, _| a,
            "cas" => |mode, old, a, b| if mode.bits(old) == mode.bits(a) { b } else { old },
            _ if ty.is_float() => float::combination(name).ok_or(Refusal::Lacking)?,
            _ => integer::combination(name).ok_or(Refusal::Lacking)?,
        };
        let replacement = if name == "cas" { self.value(form.operand(first + 2)?, ty)? } else { ZERO };
        let values = self.elements(form.operand(first + 1)?, Some(ty))?;
        let mut olds = Vec::new();
        for &value in values.iter().take(count) {
            for lane in 0..ty.lanes {
                let (value, result) = (if lane == 0 { value } else { self.field(value, 16) }, self.temporary());
                let (mode, operands) = (Mode::new(access.ty), [value, replacement]);
                self.emit(Step::Atomic(Box::new(Atomic { access, operation, mode, operands, result })));
                access.offset = access.offset.wrapping_add(access.size as u64);
                olds.push(result);
            }
        }
        if form.opcode == "atom" {
            for (result, lanes) in self.elements(&form.operands[0], None)?.into_iter().zip(olds.chunks(ty.lanes.into()))
            {
                self.pack(result, lanes, 16);
            }
        }
        Ok(())
    }

    /// `cvta`, `isspacep`, `mapa` and `getctarank`.
    pub fn address_operation(&mut self, form: &mut Form<'a>) -> Decoded<()> {
        let (is_inverse, space) = (form.take("to"), form.take_space());
        let window = window(if space == Space::Generic { Space::Shared } else { space });
        let window = if space != Space::Generic && matches!(form.opcode, "mapa" | "getctarank") { 0 } else { window };
        let mut operands = [self.value(form.operand(1)?, ADDRESS)?, self.constant(window), ZERO];
        let operation: Operation = match (form.opcode, space) {
            ("cvta", Space::Global) => |_, a, _, _| a,
            ("cvta", _) if is_inverse => |_, a, window, _| a.wrapping_sub(window),
            ("cvta", _) => |_, a, window, _| window + a % address::WINDOW_BYTES,
            ("isspacep", Space::Global) => |_, a, _, _| (a < address::SHARED_WINDOW).into(),
            ("isspacep", _) => |_, a, window, _| (a.wrapping_sub(window) < address::WINDOW_BYTES).into(),
            ("mapa", _) => {
                operands[2] = self.value(form.operand(2)?, WORD)?;
                |_, a, window, rank| {
                    let rank = u64::from((rank as u32).min(0xfe) + 1);
                    window + (rank << address::RANK_SHIFT) + a % (1 << address::RANK_SHIFT)
                }
            }
            _ => {
                operands[2] = self.special("%cluster_ctarank", 0)?;
                |_, a, window, own| (a.wrapping_sub(window) >> address::RANK_SHIFT & 0xff).checked_sub(1).unwrap_or(own)
            }
        };
        let result = self.destination(&form.operands[0])?;
        self.compute_into(result, Mode::new(ADDRESS), &operands, operation);
        Ok(())
    }

    pub fn load_if(&mut self, condition: Slot, access: Access, results: &[Slot]) -> Decoded<()> {
        self.only_if(condition, &mut |decoder| {
            decoder.emit(Step::Load(Box::new((access, results.to_vec()))));
            Ok(())
        })
    }

    /// A weak access of one element at `[operand]`.
    pub fn address(&mut self, space: Space, ty: Type, operand: &Operand<'a>) -> Decoded<Access> {
        let inner = match &operand.kind {
            OperandKind::Address(parts) if parts.len() == 1 => &parts[0],
            OperandKind::Element(..) => operand,
            _ => return Err(Refusal::Invalid("expected an address in brackets".to_owned())),
        };
        let Sum { base, offset, space: own } = self.sum(inner)?;
        let space = match (own, space) {
            (Some(syntax::Space::Local), Space::Generic | Space::Parameter) => Space::Local,
            (Some(syntax::Space::Shared), Space::Generic) => Space::Shared,
            (Some(syntax::Space::Parameter), Space::Generic) => Space::Parameter,
            _ => space,
        };
        Ok(Access { base, offset, ..Access::weak(space, ty) })
    }

    /// The access that the modifiers describe, and its number of elements.
    fn access(&mut self, form: &mut Form<'a>, operand: &Operand<'a>) -> Decoded<(Access, usize)> {
        take_hints(form);
        let (whole, vector) =
            (form.ty()?, form.take_any(&["v2", "v4", "v8"]).trim_start_matches('v').parse().unwrap_or(1));
        let ty = Type::new(whole.class, (whole.size() * 8).min(64) as u8);
        let mut access = self.address(form.take_space(), ty, operand)?;
        access.size = whole.size() as usize * vector;
        let semantics = form.take_any(&["weak", "volatile", "relaxed", "acquire", "release", "acq_rel"]);
        form.take("mmio");
        access.scope = form.take_scope().or((!matches!(semantics, "" | "weak")).then_some(Scope::Device));
        (access.acquires, access.releases) = (semantics.starts_with("acq"), matches!(semantics, "release" | "acq_rel"));
        if access.size > 16 { Err(Refusal::Lacking) } else { Ok((access, access.size / ty.size() as usize)) }
    }
}

/// Uses up the modifiers that only steer caches.
pub fn take_hints(form: &mut Form) {
    let is_hint = |name: &str| {
        name.starts_with("L1::")
            || name.starts_with("L2::")
            || ["ca", "cg", "cs", "lu", "cv", "wb", "wt"].contains(&name)
    };
    form.modifiers.retain(|name| !is_hint(name));
}

fn window(space: Space) -> u64 {
    match space {
        Space::Generic | Space::Global => 0,
        Space::Shared | Space::SharedCluster => address::SHARED_WINDOW,
        Space::Local => address::LOCAL_WINDOW,
        Space::Parameter => address::PARAMETER_WINDOW,
    }
}
