//! `core::ops`. The compiler applies operators to numbers itself; their impls are for code that names the trait.

pub use super::range::{Range, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive};

pub trait Index<I> {
    type Output;

    fn index(&self, index: I) -> &Self::Output;
}

pub trait IndexMut<I>: Index<I> {
    fn index_mut(&mut self, index: I) -> &mut <Self as Index<I>>::Output;
}

pub trait Neg {
    type Output;

    fn neg(self) -> Self::Output;
}

impl<T: Primitive> Neg for T {
    type Output = T;

    fn neg(self) -> T {
        -self
    }
}

pub trait Not {
    type Output;

    fn not(self) -> Self::Output;
}

impl<T: Primitive> Not for T {
    type Output = T;

    fn not(self) -> T {
        !self
    }
}

pub trait Add<R = Self> {
    type Output;

    fn add(self, other: R) -> Self::Output;
}

pub trait AddAssign<R = Self> {
    fn add_assign(&mut self, other: R);
}

impl<T: Primitive> Add for T {
    type Output = T;

    fn add(self, other: T) -> T {
        self + other
    }
}

pub trait Sub<R = Self> {
    type Output;

    fn sub(self, other: R) -> Self::Output;
}

pub trait SubAssign<R = Self> {
    fn sub_assign(&mut self, other: R);
}

impl<T: Primitive> Sub for T {
    type Output = T;

    fn sub(self, other: T) -> T {
        self - other
    }
}

pub trait Mul<R = Self> {
    type Output;

    fn mul(self, other: R) -> Self::Output;
}

pub trait MulAssign<R = Self> {
    fn mul_assign(&mut self, other: R);
}

impl<T: Primitive> Mul for T {
    type Output = T;

    fn mul(self, other: T) -> T {
        self * other
    }
}

pub trait Div<R = Self> {
    type Output;

    fn div(self, other: R) -> Self::Output;
}

pub trait DivAssign<R = Self> {
    fn div_assign(&mut self, other: R);
}

impl<T: Primitive> Div for T {
    type Output = T;

    fn div(self, other: T) -> T {
        self / other
    }
}

pub trait Rem<R = Self> {
    type Output;

    fn rem(self, other: R) -> Self::Output;
}

pub trait RemAssign<R = Self> {
    fn rem_assign(&mut self, other: R);
}

impl<T: Primitive> Rem for T {
    type Output = T;

    fn rem(self, other: T) -> T {
        self % other
    }
}

pub trait BitAnd<R = Self> {
    type Output;

    fn bitand(self, other: R) -> Self::Output;
}

pub trait BitAndAssign<R = Self> {
    fn bitand_assign(&mut self, other: R);
}

impl<T: Primitive> BitAnd for T {
    type Output = T;

    fn bitand(self, other: T) -> T {
        self & other
    }
}

pub trait BitOr<R = Self> {
    type Output;

    fn bitor(self, other: R) -> Self::Output;
}

pub trait BitOrAssign<R = Self> {
    fn bitor_assign(&mut self, other: R);
}

impl<T: Primitive> BitOr for T {
    type Output = T;

    fn bitor(self, other: T) -> T {
        self | other
    }
}

pub trait BitXor<R = Self> {
    type Output;

    fn bitxor(self, other: R) -> Self::Output;
}

pub trait BitXorAssign<R = Self> {
    fn bitxor_assign(&mut self, other: R);
}

impl<T: Primitive> BitXor for T {
    type Output = T;

    fn bitxor(self, other: T) -> T {
        self ^ other
    }
}

pub trait Shl<R = Self> {
    type Output;

    fn shl(self, other: R) -> Self::Output;
}

pub trait ShlAssign<R = Self> {
    fn shl_assign(&mut self, other: R);
}

impl<T: Integer, R: Integer> Shl<R> for T {
    type Output = T;

    fn shl(self, other: R) -> T {
        self << other
    }
}

pub trait Shr<R = Self> {
    type Output;

    fn shr(self, other: R) -> Self::Output;
}

pub trait ShrAssign<R = Self> {
    fn shr_assign(&mut self, other: R);
}

impl<T: Integer, R: Integer> Shr<R> for T {
    type Output = T;

    fn shr(self, other: R) -> T {
        self >> other
    }
}
