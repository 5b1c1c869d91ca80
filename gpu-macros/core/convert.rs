//! `core::convert`

pub fn identity<T>(value: T) -> T {
    value
}

pub trait From<A> {
    fn from(value: A) -> Self;
}

pub trait Into<B> {
    fn into(self) -> B;
}

pub trait TryFrom<A> {
    type Error;

    fn try_from(value: A) -> Result<Self, Self::Error>;
}

pub trait TryInto<B> {
    type Error;

    fn try_into(self) -> Result<B, Self::Error>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TryFromIntError(());

impl<A: Primitive, B: Primitive> From<A> for B {
    fn from(value: A) -> B {
        value as B
    }
}

impl<T> From<T> for T {
    fn from(value: T) -> T {
        value
    }
}

impl<A, B: From<A>> Into<B> for A {
    fn into(self) -> B {
        <B as From<A>>::from(self)
    }
}

impl<A: Integer, B: Integer> TryFrom<A> for B {
    type Error = TryFromIntError;

    fn try_from(value: A) -> Result<B, TryFromIntError> {
        let converted = value as B;
        let is_same = (converted as A == value) & ((converted < 0) == (value < 0));
        if is_same { Ok(converted) } else { Err(TryFromIntError(())) }
    }
}

impl<A, B: TryFrom<A>> TryInto<B> for A {
    type Error = <B as TryFrom<A>>::Error;

    fn try_into(self) -> Result<B, Self::Error> {
        <B as TryFrom<A>>::try_from(self)
    }
}
