//! What compiled kernels and the runtime agree on, on every device.
//!
//! A kernel's parameters lie in one block with C layout, in the order of its signature: a slice is its address and
//! its length in elements, as two `u64`, and any other value is its bytes. [`Hidden`] comes last.

/// The last parameter of every compiled kernel, named `hidden` in its PTX.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Hidden {
    /// The device address of the stream's [`Control`].
    pub control: u64,
    /// The device address of the stream's [`Mailbox`].
    pub mailbox: u64,
    /// Tells the runtime which kernel a failure or a log record is from. Never 0.
    pub tag: u32,
    /// Not 0 if the grid is to count itself in [`Mailbox::completed`].
    pub signal: u32,
}

/// A stream's state in device memory, where atomics are cheap. It starts zeroed.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Control {
    /// The first failure, as `tag << 32 | site`, or 0. The thread that swaps it in copies it to the mailbox.
    pub failure: u64,
    /// The words of [`Mailbox::log`] that threads have claimed. It passes [`LOG_WORDS`] when records are dropped.
    pub log_claimed: u64,
    /// The blocks of the running grid that have finished.
    pub arrived: u32,
    /// The signalling grids that have finished.
    pub completed: u32,
    /// The state of a cooperative launch's barrier.
    pub grid_barrier: u32,
}

/// The capacity of [`Mailbox::log`].
pub const LOG_WORDS: usize = 1 << 17;

/// A stream's state in host memory that kernels write, so that a wait reads it without a copy. It starts zeroed.
#[repr(C)]
pub struct Mailbox {
    /// A copy of [`Control::failure`].
    pub failure: u64,
    /// A copy of [`Control::completed`].
    pub completed: u32,
    /// Not 0 if a record did not fit in the log.
    pub log_overflowed: u32,
    /// Records of printed values, ended by a 0: `tag << 32 | site`, then a word for each value of that site.
    pub log: [u64; LOG_WORDS],
}

/// The PTX that ends every compiled kernel. Every thread gets here, unless the kernel has failed.
///
/// A fence at system scope would add 0.7 us to a wait, so there is none: a thread that writes host memory, such as the
/// mailbox, runs its own afterwards. Only grids of one dimension are asked to signal.
pub const SIGNAL_COMPLETION: &str = "\
\t{
\t.reg .pred %skip;
\t.reg .b32 %a, %b, %c;
\t.reg .b64 %control, %mailbox;
\tld.param.u32 %a, [hidden+20];
\tsetp.eq.u32 %skip, %a, 0;
\t@%skip ret;
\tbarrier.sync 1;
\tmov.u32 %a, %tid.x;
\tmov.u32 %b, %tid.y;
\tmov.u32 %c, %tid.z;
\tlop3.b32 %a, %a, %b, %c, 0xfe;
\tsetp.ne.u32 %skip, %a, 0;
\t@%skip ret;
\tld.param.u64 %control, [hidden];
\tld.param.u64 %mailbox, [hidden+8];
\tmov.u32 %b, %nctaid.x;
\tsub.u32 %b, %b, 1;
\tld.relaxed.gpu.global.u32 %c, [%control+20];
\tatom.acq_rel.gpu.global.inc.u32 %a, [%control+16], %b;
\tsetp.ne.u32 %skip, %a, %b;
\t@%skip ret;
\tadd.u32 %c, %c, 1;
\tst.relaxed.sys.global.u32 [%mailbox+8], %c;
\tst.relaxed.gpu.global.u32 [%control+20], %c;
\t}
";

/// A share of the CPU starts at a multiple of this, so that two cores seldom write one cache line.
pub(crate) const SHARE_GRAIN: u64 = 16;

/// The adjacent iterations in each of the CPU's `shares` of an independent loop. The last ones get what is left.
pub fn share_size(iterations: u64, shares: u64) -> u64 {
    ((iterations / shares) | (SHARE_GRAIN - 1)) + 1
}
