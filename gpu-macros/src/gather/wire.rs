//! Jobs and units as tokens, which pass through `macro_rules!` unchanged. An item's own tokens keep their spans.

use std::collections::btree_map;

use proc_macro2::{Group, Literal, TokenStream, TokenTree};
use quote::quote;

use super::{Job, Needs, Purpose, Unit};
use crate::front::items::{Entry, Kind, Source};

const PURPOSES: [Purpose; 3] = [Purpose::Device, Purpose::Kernel, Purpose::Instantiate];

/// `purpose is_partial { details } ["path"..] { root } [other units..]`. An answer for each path will follow.
pub(super) fn write_job(job: &Job, needs: &Needs) -> TokenStream {
    let [purpose, is_partial] = [job.purpose as usize, needs.are_partial.into()].map(Literal::usize_unsuffixed);
    let (details, paths, root, others) =
        (&job.details, needs.paths.keys(), write_unit(&job.root), job.others.values().map(write_unit));
    quote!(#purpose #is_partial { #details } [#(#paths)*] #root [#(#others)*])
}

/// `{ "id" ["path" "unit" "item"..] [entries..] }`
pub(super) fn write_unit(Unit { id, links, entries }: &Unit) -> TokenStream {
    let (links, entries) = (links.iter().flatten(), entries.iter().map(write_entry));
    quote!({ #id [#(#links)*] [#(#entries)*] })
}

fn write_entry(Entry { kind, name, source, members, .. }: &Entry) -> TokenStream {
    let Source::Tokens(source) = source else { unreachable!("only the library is text") };
    let (kind, members) = (Literal::usize_unsuffixed(*kind as usize), members.iter().map(write_entry));
    quote!({ #kind #name { #source } [#(#members)*] })
}

/// The job with its answers linked in, and whether its needs were partial.
pub(super) fn read_job(state: TokenStream) -> Option<(Job, bool)> {
    let mut state = Reader(state.into_iter());
    state.group()?;
    let (purpose, is_partial, details) =
        (*PURPOSES.get(state.number()?)?, state.number()? == 1, state.group()?.stream());
    let (mut paths, root, mut others) = (state.inside()?, read_unit(state.inside()?)?, state.inside()?);
    let mut job = Job { purpose, details, root, others: Default::default() };
    add_units(&mut job, &mut others)?;
    while let Some(path) = paths.text() {
        let mut answer = state.inside()?;
        job.root.links.push([path, answer.text()?, answer.text()?]);
        add_units(&mut job, &mut answer)?;
    }
    Some((job, is_partial))
}

fn add_units(job: &mut Job, units: &mut Reader) -> Option<()> {
    while let Some(unit) = units.group() {
        let id = Reader::of(&unit).text()?;
        if let btree_map::Entry::Vacant(place) = job.others.entry(id) {
            place.insert(read_unit(Reader::of(&unit))?);
        }
    }
    Some(())
}

fn read_unit(mut unit: Reader) -> Option<Unit> {
    let (id, mut links) = (unit.text()?, unit.inside()?);
    let links = std::iter::from_fn(|| Some([links.text()?, links.text()?, links.text()?])).collect();
    Some(Unit { id, links, entries: read_entries(unit.inside()?)? })
}

fn read_entries(mut list: Reader) -> Option<Vec<Entry>> {
    let read = |mut entry: Reader| {
        let head = Entry::new(*Kind::ALL.get(entry.number()?)?, entry.text()?, Source::Tokens(entry.group()?.stream()));
        Some(Entry { members: read_entries(entry.inside()?)?, ..head })
    };
    std::iter::from_fn(|| list.inside()).map(read).collect()
}

struct Reader(proc_macro2::token_stream::IntoIter);

impl Reader {
    fn of(group: &Group) -> Self {
        Self(group.stream().into_iter())
    }

    fn group(&mut self) -> Option<Group> {
        if let TokenTree::Group(group) = self.0.next()? { Some(group) } else { None }
    }

    fn inside(&mut self) -> Option<Self> {
        self.group().as_ref().map(Self::of)
    }

    fn text(&mut self) -> Option<String> {
        let TokenTree::Literal(literal) = self.0.next()? else { return None };
        if let syn::Lit::Str(text) = syn::Lit::new(literal) { Some(text.value()) } else { None }
    }

    fn number(&mut self) -> Option<usize> {
        self.0.next()?.to_string().parse().ok()
    }
}
