//! Vector clocks as persistent tries, so that a million threads can share what they know.

use std::rc::Rc;

/// A map from keys to times, in which a missing key has no time.
#[derive(Clone, Default)]
pub struct Clock(Option<Rc<Node>>);

/// A big-endian Patricia trie.
struct Node {
    /// The bits above `split` that all keys below share.
    prefix: u64,
    /// The highest bit in which those keys differ, or 0 in a leaf.
    split: u64,
    time: u32,
    children: Option<[Rc<Node>; 2]>,
}

impl Clock {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn get(&self, key: u64) -> Option<u32> {
        let mut node = self.0.as_ref()?;
        while let Some(children) = &node.children {
            node = &children[usize::from(key & node.split != 0)];
        }
        (node.prefix == key).then_some(node.time)
    }

    pub fn advance(&mut self, key: u64, time: u32) {
        self.join(&Self(Some(Rc::new(Node { prefix: key, split: 0, time, children: None }))));
    }

    /// Takes the later time for each key. The cost is that of the parts that the two clocks do not share.
    pub fn join(&mut self, other: &Self) {
        if let Some(other) = &other.0 {
            self.0 = Some(self.0.as_ref().map_or_else(|| other.clone(), |own| merge(own, other)));
        }
    }
}

fn merge(a: &Rc<Node>, b: &Rc<Node>) -> Rc<Node> {
    if Rc::ptr_eq(a, b) {
        return a.clone();
    }
    let (wide, narrow) = if a.split > b.split { (a, b) } else { (b, a) };
    let difference = a.prefix ^ b.prefix;
    let split = difference.checked_ilog2().map_or(0, |bit| 1 << bit);
    if split > wide.split {
        let children = if a.prefix & split == 0 { [a.clone(), b.clone()] } else { [b.clone(), a.clone()] };
        return Rc::new(Node { prefix: a.prefix & !(split | (split - 1)), split, time: 0, children: Some(children) });
    }
    let Some([low, high]) = &wide.children else { return if a.time > b.time { a.clone() } else { b.clone() } };
    let children = match (&a.children, &b.children) {
        (Some(of_a), Some(of_b)) if a.split == b.split => [merge(&of_a[0], &of_b[0]), merge(&of_a[1], &of_b[1])],
        _ if narrow.prefix & wide.split == 0 => [merge(low, narrow), high.clone()],
        _ => [low.clone(), merge(high, narrow)],
    };
    for node in [b, a] {
        if let Some([low, high]) = &node.children
            && Rc::ptr_eq(low, &children[0])
            && Rc::ptr_eq(high, &children[1])
        {
            return node.clone();
        }
    }
    Rc::new(Node { children: Some(children), ..**wide })
}

#[cfg(test)]
mod tests {
    use super::Clock;

    #[test]
    fn agrees_with_plain_vector_clocks() {
        let mut seed = 1u64;
        let mut random = |bound: usize| {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            (seed >> 33) as usize % bound
        };
        let key = |index: usize| (index as u64).pow(7);
        let mut clocks = vec![(Clock::default(), [None; 100]); 20];
        for _ in 0..2000 {
            let (other, other_times) = clocks[random(20)].clone();
            let (clock, times) = &mut clocks[random(20)];
            let (index, time) = (random(100), random(1000) as u32);
            clock.join(&other);
            clock.advance(key(index), time);
            times[index] = times[index].max(Some(time));
            for index in 0..100 {
                times[index] = times[index].max(other_times[index]);
                assert_eq!(clock.get(key(index)), times[index]);
            }
        }
    }
}
