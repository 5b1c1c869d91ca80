//! Views as another type of element, and what host code may know of their addresses.

use bytemuck::Pod;

use crate::view::{View, ViewMut};

impl<'a, T: Pod> View<'a, T> {
    /// The same bytes as elements of `U`, as `bytemuck::cast_slice` gives them.
    ///
    /// # Panics
    /// If they are not whole elements of `U`, or `U` needs more alignment than `T`.
    #[track_caller]
    pub fn cast<U: Pod>(self) -> View<'a, U> {
        let fits = align_of::<U>() <= align_of::<T>() && self.region.bytes.checked_rem(size_of::<U>()) == Some(0);
        assert!(fits, "{self:?} can't be seen as elements of `{}`", std::any::type_name::<U>());
        View::new(self.region, self.region.bytes / size_of::<U>())
    }

    /// How far it starts from the start of its buffer, which is aligned to 256 bytes, or of its pin, which may not be.
    pub fn offset_bytes(&self) -> usize {
        self.region.offset
    }
}

impl<'a, T: Pod> ViewMut<'a, T> {
    /// See [`View::cast`].
    #[track_caller]
    pub fn cast<U: Pod>(self) -> ViewMut<'a, U> {
        ViewMut(self.0.cast())
    }
}
