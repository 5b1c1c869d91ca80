//! Reads the fields of an aligned element of a read-only slice together, however they were named.
//!
//! Before: `load.v2 [p]; load [p + 8]; ..; load [p + 12]`. After: `load.v4 [p]; ..`.

use std::collections::HashMap;

use super::rewrite::{Pass, Rewriter};
use crate::build::Field;
use crate::ir::*;

/// The kernel with such loads merged, if it has any.
pub(crate) fn merge_loads(kernel: &Kernel) -> Option<Kernel> {
    let mut merge = Merge::default();
    merge.find(kernel, &kernel.body);
    walk(&kernel.body, &mut |statement| {
        statement.action.children().into_iter().for_each(|list| merge.find(kernel, list))
    });
    (!merge.groups.is_empty()).then(|| Rewriter::new(kernel).run(&mut merge))
}

#[derive(Default)]
struct Merge {
    /// By the first result of each load. All but the first load of a group have an empty one.
    groups: HashMap<Value, Group>,
}

#[derive(Clone, Default)]
struct Group {
    align: u64,
    /// Each result, and where it is read from.
    fields: Vec<(Field, Value)>,
    loads: Vec<Value>,
}

impl Merge {
    fn find(&mut self, kernel: &Kernel, statements: &[Statement]) {
        let mut groups: HashMap<(Value, Value, i64), Group> = HashMap::new();
        for statement in statements {
            let Action::Load(results, access) = &statement.action else { continue };
            let (base, offset) = kernel.displacement(access.address);
            let Some(align) = alignment(kernel, base) else { continue };
            // An aligned window lies in one element, so all of it is there if any is.
            let group = groups.entry((base, access.guard, offset.div_euclid(align as i64))).or_default();
            let ty = kernel.ty(results[0]);
            group
                .fields
                .extend((0..).zip(results).map(|(lane, result)| ((offset + lane * i64::from(ty.size()), ty), *result)));
            group.loads.push(results[0]);
            group.align = align;
        }
        for group in groups.into_values().filter(|group| group.loads.len() > 1) {
            self.groups.extend(group.loads.iter().map(|load| (*load, Group::default())));
            self.groups.insert(group.loads[0], group);
        }
    }
}

impl Pass for Merge {
    fn statement(&mut self, rewriter: &mut Rewriter, statement: &Statement) {
        let Action::Load(results, access) = &statement.action else { return rewriter.copy(self, statement) };
        let Some(group) = self.groups.get(&results[0]) else { return rewriter.copy(self, statement) };
        let mut fields = Vec::from_iter(group.fields.iter().map(|field| field.0));
        fields.sort_unstable();
        fields.dedup();
        let from = rewriter.access(Access { address: rewriter.source.displacement(access.address).0, ..*access });
        let values = rewriter.out.load_fields(from, group.align, &fields);
        for (field, result) in &group.fields {
            rewriter.define(*result, values[fields.partition_point(|other| other < field)]);
        }
    }
}

/// The alignment of a pointer to an element of a read-only slice, if that allows wider loads than of one word.
fn alignment(kernel: &Kernel, pointer: Value) -> Option<u64> {
    let Definition { operator, operands: [base, bytes, _], .. } = kernel.values[pointer.0];
    match operator {
        Operator::Parameter(slice, _) => match kernel.interface.parameters[usize::from(slice)] {
            Parameter::Slice { align: align @ 8.., writable: false, .. } => Some(align.min(16)),
            _ => None,
        },
        Operator::Offset => {
            let Definition { operator: Operator::Multiply, operands: [_, stride, _], .. } = kernel.values[bytes.0]
            else {
                return None;
            };
            alignment(kernel, base).filter(|align| kernel.constant(stride).is_some_and(|stride| stride % align == 0))
        }
        _ => None,
    }
}
