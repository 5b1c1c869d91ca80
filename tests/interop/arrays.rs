//! `ndarray`'s arrays.

use gpu_runtime::Result;
use gpu_toolkit::devices;
use ndarray::{Array, s};

use crate::assert_refused;

#[test]
fn arrays_of_any_strides_arrive_in_row_major_order() -> Result<()> {
    let whole = Array::from_shape_fn((4, 6), |(row, column)| (10 * row + column) as u16);
    let row = whole.row(1);
    let views = [
        whole.view(),
        whole.t(),
        whole.slice(s![..;-1, 1..;2]),
        row.broadcast((3, 6)).unwrap(),
        whole.slice(s![..0, ..]),
    ];
    for gpu in devices() {
        for view in views {
            let buffer = gpu.upload_array(&view)?;
            assert_eq!(buffer.to_vec()?, Vec::from_iter(view.iter().copied()));
            assert_eq!(buffer.to_array(view.dim())?, view);
        }
    }
    Ok(())
}

#[test]
fn a_shape_must_have_as_many_elements_as_the_buffer() -> Result<()> {
    for gpu in devices() {
        let buffer = gpu.zeros::<f32>(6)?;
        assert_refused(buffer.to_array((2, 2)), "is [2, 2], which is no shape of 6 elements");
        assert_refused(buffer.to_array([usize::MAX, 2]), "no shape of 6 elements");
    }
    Ok(())
}
