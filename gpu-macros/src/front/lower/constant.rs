//! Constants. Each is lowered as a kernel of its own, and interpreted.

use std::sync::Arc;

use gpu_compiler::ir::{Interface, Memory, MemoryId, little_endian};
use gpu_compiler::{Stopped, interpret};
use proc_macro2::Span;
use syn::spanned::Spanned;

use super::place::Place;
use super::{Leaf, Leaves, Lowerer};
use crate::front::tree::Body;
use crate::front::types::{Scope, Ty};
use crate::front::{Error, Program, Result};

impl Program {
    /// The value of an integer expression outside any function, sign-extended.
    pub fn evaluate_number(&mut self, value: &syn::Expr, scope: &Scope) -> Result<u64> {
        let span = value.span();
        let body = self.check_constant(value, scope, span)?;
        let ty = self.table.scalar(&body.value.ty).ok_or_else(|| Error::doubtful(span, "this must be an integer"))?;
        Ok(ty.integer(little_endian(&self.evaluate(&body, span)?)) as u64)
    }

    fn constant_bytes(&mut self, constant: &Ty, span: Span) -> Result<Arc<[u8]>> {
        let constant = self.table.resolve(constant);
        if let Some(bytes) = self.constants.get(&constant) {
            return Ok(bytes.clone());
        }
        let body = self.instance(&constant, span)?;
        let bytes: Arc<[u8]> = self.evaluate(&body, span)?.into();
        self.constants.insert(constant, bytes.clone());
        Ok(bytes)
    }

    fn evaluate(&mut self, body: &Body, span: Span) -> Result<Vec<u8>> {
        let ty = &body.value.ty;
        let (lowered, ()) = self.lower_with(&Interface::default(), span, &mut |lowerer| {
            let (result, align) = lowerer.local_memory(ty)?;
            let leaves = lowerer.inline(body, Vec::new(), Vec::new())?;
            lowerer.write(lowerer.at_address(result, align), ty, &leaves)
        })?;
        interpret(&lowered.kernel, MemoryId(0)).map_err(|stopped| match stopped {
            Stopped::Failed(site) => {
                Error::doubtful(span, format!("this constant fails: {}", lowered.sites[site as usize].message))
            }
            Stopped::TooLong => {
                Error::refused(span, "this constant takes too long to compute\nCompute it on the host, and pass it in.")
            }
            Stopped::NotConstant => Error::doubtful(span, "this is not a constant"),
        })
    }
}

impl Lowerer<'_> {
    pub(super) fn constant(&mut self, constant: &Ty, ty: &Ty, span: Span) -> Result<Leaves> {
        let span = if self.frame.is_library { self.span() } else { span };
        if let Some(scalar) = self.program.table.scalar(ty) {
            let bits = little_endian(&self.program.constant_bytes(constant, span)?);
            return Ok(vec![Leaf::Value(self.out.constant(scalar, bits))]);
        }
        if self.shape(ty)?.has_reference {
            let body = self.program.instance(constant, span)?;
            return self.inline(&body, Vec::new(), Vec::new());
        }
        let table = self.table(constant, ty, span)?;
        self.read(table, ty)
    }

    /// A constant as read-only memory. What is read from it at constant offsets folds, and then it takes no room.
    pub(super) fn table(&mut self, constant: &Ty, ty: &Ty, span: Span) -> Result<Place> {
        let (constant, align) = (self.program.table.resolve(constant), self.shape(ty)?.layout.align);
        if let Some((_, address)) = self.tables.iter().find(|table| table.0 == constant) {
            return Ok(self.at_address(*address, align));
        }
        let address = self.out.allocate(Memory::Table(self.program.constant_bytes(&constant, span)?.to_vec(), align));
        self.tables.push((constant, address));
        Ok(self.at_address(address, align))
    }
}
