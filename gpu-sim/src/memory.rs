//! Allocations, and which of their bytes have been written.

use crate::order::History;

/// What memory and registers hold before their first write.
pub(crate) const GARBAGE: u8 = 0xcd;

/// The host allocations that kernels may use as global memory.
#[derive(Default)]
pub struct Memory {
    /// Ordered by address.
    regions: Vec<Region>,
}

impl Memory {
    /// Lets kernels read `length` bytes at `address`, and write them if `is_writable`. Ranges must not overlap.
    ///
    /// # Safety
    ///
    /// The bytes stay valid for that use during every launch on this memory, and no other thread changes them, or uses
    /// the writable ones, while a kernel runs.
    pub unsafe fn register(&mut self, address: u64, length: usize, is_writable: bool) {
        self.insert(Region { is_writable, ..Region::new(String::new(), address, length) });
    }

    pub(crate) fn remove(&mut self, address: u64) {
        self.regions.retain(|region| region.address != address);
    }

    pub(crate) fn insert(&mut self, region: Region) {
        let index = self.regions.partition_point(|other| other.address < region.address);
        match self.regions.get_mut(index) {
            Some(same) if same.address == region.address => *same = region,
            _ => self.regions.insert(index, region),
        }
    }

    /// The region that holds all of `length` bytes at `address`, and their offset in it.
    pub(crate) fn find(&mut self, address: u64, length: usize) -> Option<(&mut Region, usize)> {
        let index = self.regions.partition_point(|region| region.address <= address).checked_sub(1)?;
        let region = &mut self.regions[index];
        let offset = (address - region.address) as usize;
        (offset.checked_add(length)? <= region.length).then_some((region, offset))
    }

    pub(crate) fn regions(&self) -> &[Region] {
        &self.regions
    }

    pub(crate) fn regions_mut(&mut self) -> &mut [Region] {
        &mut self.regions
    }
}

/// One allocation or variable.
pub(crate) struct Region {
    /// Empty for a registered allocation.
    name: String,
    /// Where kernels see it, in its state space.
    pub address: u64,
    /// Where it lies on the host.
    pub host: u64,
    pub length: usize,
    pub is_writable: bool,
    /// The accesses of the running launch.
    pub history: History,
    /// 1 for each byte that nothing has written. It is empty if there is none.
    unwritten: Vec<u8>,
    /// Holds the bytes of a region that the simulator allocated.
    _storage: Vec<u8>,
}

impl Region {
    /// A zeroed region of its own, which kernels see at its host address.
    pub fn allocate(name: String, length: usize, alignment: u64) -> Self {
        let alignment = alignment.max(16);
        let mut storage = vec![0; length + alignment as usize];
        let address = (storage.as_mut_ptr() as u64).next_multiple_of(alignment);
        Self { _storage: storage, ..Self::new(name, address, length) }
    }

    fn new(name: String, address: u64, length: usize) -> Self {
        let (history, unwritten, _storage) = (History::default(), Vec::new(), Vec::new());
        Self { name, address, host: address, length, is_writable: true, history, unwritten, _storage }
    }

    /// The bytes of a region that the simulator allocated.
    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the region owns these bytes.
        unsafe { std::slice::from_raw_parts_mut(self.host as *mut u8, self.length) }
    }

    /// Makes the region as it is in a new block.
    pub fn scramble(&mut self) {
        self.bytes().fill(GARBAGE);
        self.unwritten.clear();
        self.unwritten.resize(self.length, 1);
        self.history = History::default();
    }

    pub fn mark_written(&mut self, offset: usize, length: usize) {
        if length == self.length {
            self.unwritten = Vec::new();
        } else if let Some(flags) = self.unwritten.get_mut(offset..offset + length) {
            flags.fill(0);
        }
    }

    pub fn first_unwritten(&self, offset: usize, length: usize) -> Option<usize> {
        Some(offset + self.unwritten.get(offset..offset + length)?.iter().position(|&flag| flag != 0)?)
    }

    /// Names the byte at `offset`, which may lie outside the region.
    pub fn describe(&self, offset: i64) -> String {
        match self.name.as_str() {
            "" => format!("byte {offset} of the allocation of {} bytes at {:#x}", self.length, self.address),
            name => format!("byte {offset} of {name}, which has {} bytes", self.length),
        }
    }
}
