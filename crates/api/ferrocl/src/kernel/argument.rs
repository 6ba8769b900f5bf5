//! What can be passed to a kernel.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ptr;

use opencl_sys::cl_kernel;

use super::signature::Shape;
use crate::handle::{Handle, MemoryClass};
use crate::memory::Enqueuing;
use crate::pixel::Format;
use crate::{Buffer, Element, Error, Image, Queue, Result, Sampler, Svm};

/// Something that can be passed to a kernel: an [`Element`], [`Buffer`], [`Svm`], [`Local`], [`Image`], [`Sampler`],
/// [`Null`], [`Untyped`] or [`Bytes`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed to a kernel",
    note = "pass a number of fixed size, a vector, a derived struct, a Buffer, Svm, Local, image or Sampler"
)]
pub trait Argument: Bind {}

impl<T: Bind + ?Sized> Argument for T {}

/// An argument for a `global` or `constant` pointer to `T`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed for a pointer to `{T}`",
    note = "pass a `Buffer<{T}>` or an `Svm<{T}>`"
)]
pub trait Pointer<T>: Argument {}

impl<T: Element> Pointer<T> for Buffer<T> {}
impl<T: Element> Pointer<T> for Svm<T> {}
impl<T: Element, U: Element> Pointer<T> for Untyped<'_, U> {}
impl<T: Element> Pointer<T> for Null {}

/// Room for elements in each work-group's local memory.
#[derive(Clone, Copy, Debug)]
pub struct Local<T>(usize, PhantomData<T>);

impl<T: Element> Local<T> {
    /// Room for `len` elements.
    pub fn new(len: usize) -> Self {
        Self(len, PhantomData)
    }
}

/// A null `global` or `constant` pointer.
#[derive(Clone, Copy, Debug)]
pub struct Null;

/// A buffer that suits a pointer to any type. See [`Buffer::untyped`].
#[derive(Clone, Copy)]
pub struct Untyped<'a, T>(pub(crate) &'a Buffer<T>);

/// An argument as `clSetKernelArg` takes it, with no check but the driver's.
#[derive(Clone, Copy, Debug)]
pub struct Bytes<'a>(pub &'a [u8]);

/// One parameter of a kernel that is about to be launched.
pub struct Target<'a> {
    pub(super) queue: &'a Queue,
    pub(super) kernel: cl_kernel,
    pub(super) index: u32,
}

/// What must last until the launch is enqueued.
#[derive(Default)]
pub struct Held<'a> {
    _enqueuing: Option<Enqueuing<'a>>,
    _sub_buffer: Option<Handle<MemoryClass>>,
}

impl Target<'_> {
    /// `value` must be null or point to `size` bytes.
    #[inline]
    unsafe fn set<'a>(&self, size: usize, value: *const c_void) -> Result<Held<'a>> {
        // SAFETY: the kernel is locked, and the caller vouches for the pointer.
        unsafe { call!(self.queue.driver(), clSetKernelArg(self.kernel, self.index, size, value)) }?;
        Ok(Held::default())
    }

    #[inline]
    unsafe fn set_to<'a, T: ?Sized>(&self, value: &T) -> Result<Held<'a>> {
        // SAFETY: the pointer is to that many bytes, and the caller vouches for what they mean.
        unsafe { self.set(size_of_val(value), ptr::from_ref(value).cast()) }
    }
}

pub trait Bind {
    /// What any argument of this type is.
    fn shape_of_type() -> Shape
    where
        Self: Sized;

    fn shape(&self) -> Shape;

    /// # Safety
    /// A driver takes the bytes for a handle if the parameter is one, so they must suit the parameter.
    unsafe fn bind(&self, target: &Target<'_>) -> Result<Held<'_>>;
}

macro_rules! bind {
    ($(impl[$($generics:tt)*] $type:ty: $shape:expr, |$this:ident, $target:ident| $bind:expr;)*) => {$(
        impl<$($generics)*> Bind for $type {
            fn shape_of_type() -> Shape {
                $shape
            }

            fn shape(&self) -> Shape {
                $shape
            }

            unsafe fn bind(&self, $target: &Target<'_>) -> Result<Held<'_>> {
                let $this = self;
                // SAFETY: each handle is alive and of the queue's context, and the caller vouches for the parameter.
                unsafe { $bind }
            }
        }
    )*};
}

bind! {
    impl[T: Element] T: Shape::Value(Some(T::NAME)), |value, target| target.set_to(value);
    impl[] Bytes<'_>: Shape::Anything, |bytes, target| target.set_to(bytes.0);
    impl[] Null: Shape::Global(None), |_null, target| target.set_to(&ptr::null::<c_void>());
    impl[T: Element] Untyped<'_, T>: Shape::Global(None), |untyped, target| untyped.0.bind(target);
    impl[T: Element] Buffer<T>: Shape::Global(Some(T::NAME)), |buffer, target| {
        let (enqueuing, sub_buffer) = (buffer.begin_command(target.queue)?, buffer.sub_buffer()?);
        target.set_to(&sub_buffer.as_ref().map_or(buffer.as_raw(), |part| part.raw))?;
        Ok(Held { _enqueuing: Some(enqueuing), _sub_buffer: sub_buffer })
    };
    impl[T: Element] Svm<T>: Shape::Global(Some(T::NAME)), |svm, target| {
        let enqueuing = svm.begin_command(target.queue)?;
        call!(target.queue.driver(), clSetKernelArgSVMPointer(target.kernel, target.index, svm.as_ptr().cast()))?;
        Ok(Held { _enqueuing: Some(enqueuing), _sub_buffer: None })
    };
    impl[T: Element] Local<T>: Shape::Local(Some(T::NAME)), |local, target| {
        let size = local.0.max(1).checked_mul(size_of::<T>());
        target.set(size.ok_or_else(|| Error::Invalid("the local memory is too large".into()))?, ptr::null())
    };
    impl[F: Format, const D: usize] Image<F, D>: Shape::Image(D), |image, target| {
        target.queue.context().check_same(image.context(), "the image")?;
        target.set_to(&image.as_raw())
    };
    impl[] Sampler: Shape::Sampler, |sampler, target| {
        target.queue.context().check_same(&sampler.context, "the sampler")?;
        target.set_to(&sampler.as_raw())
    };
}
