//! What `#[kernel]` generates for `out[i] = a[i] + scale * b[i]`, written by hand.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use gpu_runtime::__private::abi::{Control, Hidden, Mailbox, SIGNAL_COMPLETION};
use gpu_runtime::__private::{self as private, Code, Kernel, NoGrid, Rules, Site, SiteKind, Variant, host};
use gpu_runtime::prelude::*;
use gpu_runtime::{Argument, Result};

pub fn triad(
    launcher: impl Launcher,
    a: impl AsView<f32>,
    b: impl AsView<f32>,
    scale: impl Scalar<f32>,
    mut out: impl AsViewMut<f32>,
) -> Result<()> {
    let (a, b, out) = (a.as_view(), b.as_view(), out.as_view_mut());
    // A bound that needs a scalar says `scale.value("scale")?` in here.
    let blocks = || -> Result<u64, NoGrid> { Ok((out.len() as u64).div_ceil(256)) };
    let blocks = blocks();
    let arguments = [Argument::view(a), Argument::view(b), scale.argument(), Argument::view_mut(out)];
    // SAFETY: the arguments are those of the code below, which checks its indices.
    unsafe { private::launch(launcher.target(), &TRIAD, blocks, &arguments) }
}

// Lazy only because this file joins two texts; the macro writes a plain `static`.
static TRIAD: LazyLock<Kernel> = LazyLock::new(|| Kernel {
    name: "triad",
    entry: "triad",
    code: Code::Variants(
        vec![Variant { sm: 70, exact: false, ptx: [PTX, SIGNAL_COMPLETION, "ret;\n}\n"].concat().leak() }].leak(),
    ),
    host: Some(host::Code { block }),
    parameters: &["a", "b", "scale", "out"],
    overwrites: &[3],
    sites: &[Site {
        kind: SiteKind::Failure,
        file: file!(),
        line: line!(),
        message: "index out of bounds",
        words: 0,
        format: None,
    }],
    rules: Rules { work_loops: true, ..Rules::DEFAULT },
    ..Kernel::EMPTY
});

#[repr(C)]
struct Parameters {
    a: *const [f32],
    b: *const [f32],
    scale: f32,
    out: *mut [f32],
    hidden: Hidden,
}

unsafe fn block(block: u64, blocks: u64, parameters: *const u8) {
    // SAFETY: the runtime passes this layout, and each index is checked.
    unsafe {
        let Parameters { a, b, scale, out, hidden } = parameters.cast::<Parameters>().read();
        let starts = (block as usize * 256..out.len()).step_by(blocks as usize * 256);
        for i in starts.flat_map(move |start| start..out.len().min(start + 256)) {
            if i >= a.len().min(b.len()) {
                let word = u64::from(hidden.tag) << 32;
                let failure = AtomicU64::from_ptr(&raw mut (*(hidden.control as *mut Control)).failure);
                if failure.compare_exchange(0, word, Relaxed, Relaxed).is_ok() {
                    (*(hidden.mailbox as *mut Mailbox)).failure = word;
                }
                return;
            }
            (*out)[i] = (*a)[i] + scale * (*b)[i];
        }
    }
}

const PTX: &str = "
.version 6.3
.target sm_70
.address_size 64
.visible .entry triad(.param .u64 a, .param .u64 a_len, .param .u64 b, .param .u64 b_len, .param .f32 scale,
    .param .u64 out, .param .u64 out_len, .param .align 8 .b8 hidden[24])
{
.reg .pred %p;
.reg .b32 %r<4>;
.reg .f32 %f<3>;
.reg .b64 %i, %step, %n, %checked, %at, %word;
mov.u32 %r0, %tid.x;
mov.u32 %r1, %ntid.x;
mov.u32 %r2, %ctaid.x;
mov.u32 %r3, %nctaid.x;
cvt.u64.u32 %i, %r0;
mad.wide.u32 %i, %r1, %r2, %i;
mul.wide.u32 %step, %r1, %r3;
ld.param.u64 %n, [a_len];
ld.param.u64 %checked, [b_len];
min.u64 %checked, %checked, %n;
ld.param.u64 %n, [out_len];
ld.param.f32 %f2, [scale];
next:
setp.ge.u64 %p, %i, %n;
@%p bra done;
setp.ge.u64 %p, %i, %checked;
@%p bra fail;
ld.param.u64 %at, [a];
mad.lo.u64 %at, %i, 4, %at;
ld.global.f32 %f0, [%at];
ld.param.u64 %at, [b];
mad.lo.u64 %at, %i, 4, %at;
ld.global.f32 %f1, [%at];
mul.rn.f32 %f1, %f2, %f1;
add.rn.f32 %f0, %f0, %f1;
ld.param.u64 %at, [out];
mad.lo.u64 %at, %i, 4, %at;
st.global.f32 [%at], %f0;
add.u64 %i, %i, %step;
bra next;
fail:
ld.param.u32 %r0, [hidden+16];
cvt.u64.u32 %word, %r0;
shl.b64 %word, %word, 32;
ld.param.u64 %at, [hidden];
atom.global.cas.b64 %n, [%at], 0, %word;
setp.eq.u64 %p, %n, 0;
ld.param.u64 %at, [hidden+8];
@%p st.global.u64 [%at], %word;
done:
";
