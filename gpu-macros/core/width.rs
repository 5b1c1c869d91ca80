//! The types that go with each integer's width.

pub trait Width {
    type Unsigned;
    type Signed;
    type Bytes;
}

impl Width for u8 {
    type Unsigned = u8;
    type Signed = i8;
    type Bytes = [u8; 1];
}

impl Width for i8 {
    type Unsigned = u8;
    type Signed = i8;
    type Bytes = [u8; 1];
}

impl Width for u16 {
    type Unsigned = u16;
    type Signed = i16;
    type Bytes = [u8; 2];
}

impl Width for i16 {
    type Unsigned = u16;
    type Signed = i16;
    type Bytes = [u8; 2];
}

impl Width for u32 {
    type Unsigned = u32;
    type Signed = i32;
    type Bytes = [u8; 4];
}

impl Width for i32 {
    type Unsigned = u32;
    type Signed = i32;
    type Bytes = [u8; 4];
}

impl Width for u64 {
    type Unsigned = u64;
    type Signed = i64;
    type Bytes = [u8; 8];
}

impl Width for i64 {
    type Unsigned = u64;
    type Signed = i64;
    type Bytes = [u8; 8];
}

impl Width for usize {
    type Unsigned = usize;
    type Signed = isize;
    type Bytes = [u8; 8];
}

impl Width for isize {
    type Unsigned = usize;
    type Signed = isize;
    type Bytes = [u8; 8];
}
