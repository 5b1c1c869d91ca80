//! The names in scope, in a stack that is also a hash table, so that a look-up does not slow down as it grows.

/// Macros run unoptimized, where this beats the maps of `std` many times over.
pub(crate) struct Bindings<T> {
    /// Innermost last.
    entries: Vec<Entry<T>>,
    /// The position of the innermost entry of each hash chain.
    chains: Vec<usize>,
}

struct Entry<T> {
    name: String,
    hash: usize,
    next_in_chain: usize,
    meaning: T,
}

const END_OF_CHAIN: usize = usize::MAX;

impl<T> Bindings<T> {
    pub fn new() -> Self {
        Self { entries: Vec::new(), chains: vec![END_OF_CHAIN; 32] }
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn push(&mut self, name: String, meaning: T) {
        let position = self.entries.len();
        if position == self.chains.len() {
            self.chains = vec![END_OF_CHAIN; 4 * position];
            (0..position).for_each(|outer| self.link(outer));
        }
        self.entries.push(Entry { hash: hash(&name), name, next_in_chain: END_OF_CHAIN, meaning });
        self.link(position);
    }

    /// Ends the scope of all but the first `len`.
    pub fn truncate(&mut self, len: usize) {
        while self.entries.len() > len
            && let Some(entry) = self.entries.pop()
        {
            let chain = entry.hash % self.chains.len();
            self.chains[chain] = entry.next_in_chain;
        }
    }

    /// The position and the meaning of each binding of `name`, innermost first.
    pub fn of<'a>(&'a self, name: &'a str) -> impl Iterator<Item = (usize, &'a T)> {
        let hash = hash(name);
        let mut next = self.chains[hash % self.chains.len()];
        std::iter::from_fn(move || {
            while next != END_OF_CHAIN {
                let (position, entry) = (next, &self.entries[next]);
                next = entry.next_in_chain;
                if entry.hash == hash && entry.name == name {
                    return Some((position, &entry.meaning));
                }
            }
            None
        })
    }

    fn link(&mut self, position: usize) {
        let entry = &mut self.entries[position];
        let chain = entry.hash % self.chains.len();
        entry.next_in_chain = std::mem::replace(&mut self.chains[chain], position);
    }
}

fn hash(name: &str) -> usize {
    let (mut hash, mut bytes) = (0u64, name.as_bytes());
    while let [byte, rest @ ..] = bytes {
        (hash, bytes) = ((hash ^ *byte as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15), rest);
    }
    (hash >> 32) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shadowed_names_come_back_after_the_table_has_grown() {
        let mut bindings = Bindings::new();
        (0..1000).for_each(|number| bindings.push(format!("x{}", number % 300), number));
        let meanings = |bindings: &Bindings<i32>, name| bindings.of(name).map(|it| *it.1).collect::<Vec<_>>();
        assert_eq!(meanings(&bindings, "x7"), [907, 607, 307, 7]);
        bindings.truncate(8);
        assert_eq!((meanings(&bindings, "x7"), meanings(&bindings, "x8")), (vec![7], vec![]));
    }
}
