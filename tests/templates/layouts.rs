use std::mem::offset_of;

use gpu_runtime::{Error, Layout, Padding, f16, field};

#[derive(Layout, Clone, Copy, Debug, PartialEq)]
#[repr(C)]
struct Layer<T, const N: usize> {
    r#type: u8,
    weights: [[T; N]; 2],
    bias: f16,
}

#[derive(Layout, Debug, PartialEq)]
#[repr(C, align(32))]
struct Network {
    steps: u16,
    layers: [Layer<f32, 3>; 2],
    rate: f64,
}

#[derive(Layout, Debug, PartialEq)]
struct Aligned(i16, i32);

#[derive(Layout, Debug, PartialEq)]
#[layout(packed)]
struct Packed(i16, i32);

#[derive(Layout, Clone, Copy)]
#[repr(C, packed(2))]
struct PackedByRust {
    first: u8,
    second: u64,
}

#[derive(Layout, Debug, PartialEq)]
struct Spaced {
    first: u8,
    reserved: Padding<2>,
    inner: Packed,
}

#[test]
fn fields_are_aligned_unless_packed() {
    assert_eq!((field!(Aligned, 1).offset(), Aligned::SIZE, Aligned::ALIGN), (4, 8, 4));
    assert_eq!((field!(Packed, 1).offset(), Packed::SIZE, Packed::ALIGN), (2, 6, 1));
    assert_eq!(field!(Spaced, inner.1).range(), 5..9);
}

#[test]
fn offsets_are_those_of_repr_c() {
    type Inner = Layer<f32, 3>;
    const LAST_BIAS: usize = field!(Network, layers[1].bias).offset();
    assert_eq!(LAST_BIAS, offset_of!(Network, layers) + size_of::<Inner>() + offset_of!(Inner, bias));
    assert_eq!(Network::offset("layers[1].bias"), Ok(LAST_BIAS));
    assert_eq!((Network::SIZE, Network::ALIGN), (size_of::<Network>(), align_of::<Network>()));
    assert_eq!((field!(PackedByRust, second).offset(), PackedByRust::SIZE), (2, size_of::<PackedByRust>()));
    for row in 0..2 {
        assert_eq!(field!([Inner; 2], [0].weights[row][2]).offset(), offset_of!(Inner, weights) + row * 12 + 8);
    }
    assert_eq!((field!(Inner, r#type).offset(), Inner::offset("type")), (0, Ok(0)));
}

#[test]
fn bytes_are_little_endian_with_zeros_between() {
    assert_eq!(Aligned(0x102, -2).to_bytes(), [2, 1, 0, 0, 0xfe, 0xff, 0xff, 0xff]);
    let spaced = Spaced { first: 7, reserved: Padding, inner: Packed(1, 2) };
    assert_eq!(spaced.to_bytes(), [7, 0, 0, 1, 0, 2, 0, 0, 0]);
    assert_eq!(Spaced::from_bytes(&[7, 9, 9, 1, 0, 2, 0, 0, 0]), Ok(spaced));
    assert_eq!(PackedByRust { first: 1, second: 2 }.to_bytes(), [1, 0, 2, 0, 0, 0, 0, 0, 0, 0]);

    let layer = Layer { r#type: 1, weights: [[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]], bias: f16::from_f32(0.5) };
    let network = Network { steps: 9, layers: [layer; 2], rate: 0.25 };
    assert_eq!(Network::from_bytes(&network.to_bytes()), Ok(network));
}

#[test]
fn wrong_lengths_and_paths_are_errors() {
    for length in [0, 7, 9] {
        assert_eq!(
            Aligned::from_bytes(&vec![0; length]),
            Err(Error::LengthMismatch { source: length, destination: 8 })
        );
    }
    for (path, cause) in [
        ("layers[2]", "`[Layer; 2]` has no element 2"),
        ("layers[0].Bias", "`Layer` has no field `Bias`"),
        ("rate.x", "`f64` has no field `x`"),
        ("", "`Network` has no field ``"),
    ] {
        let message = Network::offset(path).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn the_table_shows_nested_fields_and_gaps() {
    let expected = "\
Network: 96 bytes, aligned to 32
offset    size  field              type
     0       2  steps              u16
     2       2                     padding
     4      64  layers             [Layer; 2]
     4       1  layers[0].type     u8
     5       3                     padding
     8      24  layers[0].weights  [[f32; 3]; 2]
    32       2  layers[0].bias     f16
    34       2                     padding
    68       4                     padding
    72       8  rate               f64
    80      16                     padding";
    assert_eq!(Network::DESCRIPTION.to_string(), expected);
}
