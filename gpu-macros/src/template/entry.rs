//! The header that is generated for each kernel. Its parameters lie as the runtime packs them.

use quote::{ToTokens, quote};

use super::body::{Kind, Origin, Part};
use super::parse::{Form, Item, Kernel, Language, Parameter};
use crate::ascii::in_ascii;

/// The Rust types that have a PTX type for parameters. Others are passed as bytes.
const TYPED: [&str; 12] = ["u8", "u16", "u32", "u64", "usize", "i8", "i16", "i32", "i64", "isize", "f32", "f64"];

pub fn name(item: &Item, kernel: &Kernel) -> String {
    format!("{}_{}", item.unique_name, in_ascii(&kernel.name))
}

pub fn header(item: &Item, kernel: &Kernel, language: Language) -> Vec<Part> {
    let (origin, name) = (Origin::at(kernel.name.span()), name(item, kernel));
    let mut parts = vec![Part::text(
        match language {
            Language::Ptx => format!("\n\n.visible .entry {name}(\n\t.param .u64 .ptr .global .align 256 pins"),
            Language::CudaC => format!("extern \"C\" __global__ void {name}(char* pins"),
        },
        &origin,
    )];
    for parameter in &kernel.parameters {
        let origin = Origin::at(parameter.name.span());
        let kinds = if language == Language::Ptx { in_ptx(parameter) } else { in_c(parameter) };
        parts.extend(kinds.into_iter().map(|kind| Part::new(kind, &origin)));
    }
    parts.push(Part::text(")", &origin));
    parts
}

fn text(text: impl Into<String>) -> Kind {
    Kind::Text(text.into(), Default::default())
}

fn in_ptx(parameter: &Parameter) -> Vec<Kind> {
    let Parameter { element, form, align, space, .. } = parameter;
    let (name, is_slice) = (in_ascii(&parameter.name), matches!(form, Form::Slice));
    let natural = || Kind::Value(quote!(::core::mem::align_of::<#element>()));
    let mut kinds = if is_slice {
        vec![text(",\n\t.param .u64")]
    } else if space.is_some() || TYPED.contains(&&*element.to_token_stream().to_string()) {
        vec![text(",\n\t.param ."), Kind::TypeName(element.to_token_stream())]
    } else {
        let size = Kind::Value(quote!(::core::mem::size_of::<#element>()));
        return vec![text(",\n\t.param .align "), natural(), text(format!(" .b8 {name}[")), size, text("]")];
    };
    if let Some(space) = space {
        kinds.push(text(format!(" .ptr{}{space} .align ", if space.is_empty() { "" } else { " ." })));
        kinds.push(align.map_or_else(|| if is_slice { natural() } else { text("1") }, |align| text(align.to_string())));
    }
    kinds.push(text(if is_slice { format!(" {name},\n\t.param .u64 {name}_len") } else { format!(" {name}") }));
    kinds
}

fn in_c(parameter: &Parameter) -> Vec<Kind> {
    let (name, ty) = (in_ascii(&parameter.name), parameter.element.to_token_stream());
    let ty = if ty.to_string() == "bool" { text("bool") } else { Kind::TypeName(ty) };
    match parameter.form {
        Form::Slice => {
            let before = if parameter.is_mutable { ", " } else { ", const " };
            vec![text(before), ty, text(format!("* {name}, unsigned long long {name}_len"))]
        }
        _ => vec![text(", "), ty, text(format!(" {name}"))],
    }
}
