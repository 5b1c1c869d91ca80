//! The items that a kernel can reach, in their modules.

mod entry;
mod library;
mod names;
mod resolve;
mod syntax;

use std::collections::BTreeMap;
use std::rc::Rc;

pub(crate) use entry::{Entry, Kind, Source, entries, item_attributes};
pub(crate) use names::is_reserved;
pub(crate) use resolve::{Name, Position, Resolved, Unresolved};
pub(crate) use syntax::Syntax;

use super::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ItemId(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ModuleId(usize);

#[derive(Default)]
pub(crate) struct Items {
    items: Vec<Item>,
    modules: Vec<Module>,
    /// The library's modules that have been read, by path.
    library: BTreeMap<&'static str, ModuleId>,
    /// All `impl` blocks, and all traits.
    containers: Vec<ItemId>,
}

pub(crate) struct Item {
    pub kind: Kind,
    /// For an `impl` block, the name of its trait, if any.
    pub name: String,
    pub module: ModuleId,
    /// The `impl` block or the trait that it is a member of.
    pub parent: Option<ItemId>,
    pub members: Vec<ItemId>,
    /// The name of the only type that a library `impl` can be for, which saves parsing it for others.
    pub subject: Option<&'static str>,
    source: Source,
    syntax: Option<Rc<Syntax>>,
}

struct Module {
    place: Place,
    items: Vec<ItemId>,
    /// What the paths that lead out of a unit turned out to mean.
    links: Vec<(String, ItemId)>,
}

#[derive(Clone, Copy)]
enum Place {
    Library(&'static str),
    /// The items of one `#[device]` or `#[kernel]`.
    Unit,
    /// The items of a block, and the module around it.
    Block(ModuleId),
}

impl Items {
    pub fn add_unit(&mut self, entries: Vec<Entry>) -> ModuleId {
        self.add_module(Place::Unit, entries)
    }

    /// The module in which a block's statements resolve their names.
    pub fn enter_block(&mut self, block: &syn::Block, around: ModuleId) -> ModuleId {
        let mut items = block
            .stmts
            .iter()
            .filter_map(|it| if let syn::Stmt::Item(item) = it { Some(item) } else { None })
            .peekable();
        if items.peek().is_none() { around } else { self.add_module(Place::Block(around), entries(items)) }
    }

    /// Records what `path` means in `unit`.
    pub fn link(&mut self, unit: ModuleId, path: String, target: ItemId) {
        self.modules[unit.0].links.push((path, target));
    }

    pub fn linked(&self, unit: ModuleId, path: &str) -> Option<ItemId> {
        self.modules[unit.0].links.iter().find(|link| link.0 == path).map(|link| link.1)
    }

    pub fn find(&self, module: ModuleId, name: &str) -> Option<ItemId> {
        self.first_named(&self.modules[module.0].items, name)
    }

    pub fn member(&self, container: ItemId, name: &str) -> Option<ItemId> {
        self.first_named(&self[container].members, name)
    }

    pub fn items_of(&self, module: ModuleId) -> &[ItemId] {
        &self.modules[module.0].items
    }

    pub fn containers(&self) -> &[ItemId] {
        &self.containers
    }

    /// The path of the library module that holds an item, or `None` for the user's.
    pub fn library_path(&self, item: ItemId) -> Option<&'static str> {
        self.module_path(self[item].module)
    }

    pub fn module_path(&self, module: ModuleId) -> Option<&'static str> {
        match self.modules[module.0].place {
            Place::Library(path) => Some(path),
            Place::Unit => None,
            Place::Block(around) => self.module_path(around),
        }
    }

    pub fn syntax(&mut self, item: ItemId) -> Result<Rc<Syntax>> {
        let Item { kind, source, syntax, .. } = &mut self.items[item.0];
        Ok(match syntax {
            Some(syntax) => syntax.clone(),
            None => syntax.insert(Syntax::parse(*kind, source)?).clone(),
        })
    }

    fn first_named(&self, among: &[ItemId], name: &str) -> Option<ItemId> {
        for id in among {
            let item = &self.items[id.0];
            if item.name.len() == name.len() && item.name == name && !matches!(item.kind, Kind::Impl) {
                return Some(*id);
            }
        }
        None
    }

    fn add_module(&mut self, place: Place, entries: Vec<Entry>) -> ModuleId {
        let module = ModuleId(self.modules.len());
        let items = entries.into_iter().map(|entry| self.add_item(entry, module, None)).collect();
        self.modules.push(Module { place, items, links: Vec::new() });
        module
    }

    fn add_item(&mut self, entry: Entry, module: ModuleId, parent: Option<ItemId>) -> ItemId {
        let (id, Entry { kind, name, subject, source, members }) = (ItemId(self.items.len()), entry);
        self.items.push(Item { kind, name, module, parent, members: Vec::new(), subject, source, syntax: None });
        if matches!(kind, Kind::Impl | Kind::Trait) {
            self.containers.push(id);
            self.items[id.0].members = members.into_iter().map(|it| self.add_item(it, module, Some(id))).collect();
        }
        id
    }
}

impl std::ops::Index<ItemId> for Items {
    type Output = Item;

    fn index(&self, item: ItemId) -> &Item {
        &self.items[item.0]
    }
}
