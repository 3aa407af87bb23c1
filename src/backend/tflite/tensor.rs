//! A `TfLiteTensor`, borrowed from its interpreter.

use std::ffi::c_int;

use super::api::{Api, Handle, TensorFields, element_type};
use crate::outcome::Fault;
use crate::tensor::ElementType;

pub struct RawTensor<'a> {
    pub api: &'a Api,
    pub handle: Handle,
}

impl RawTensor<'_> {
    pub fn element_type(&self) -> Result<ElementType, Fault> {
        // SAFETY: the tensor is live.
        let code = unsafe { (self.api.TfLiteTensorType)(self.handle) };
        element_type(code)
            .ok_or_else(|| Fault::unsupported(format!("cases cannot hold tensors of TfLiteType {code}")))
    }

    pub fn shape(&self) -> Vec<usize> {
        // SAFETY: the tensor is live, and the axes are below its rank.
        unsafe {
            let dimension =
                |axis| usize::try_from((self.api.TfLiteTensorDim)(self.handle, axis)).unwrap_or(usize::MAX);
            (0..(self.api.TfLiteTensorNumDims)(self.handle)).map(dimension).collect()
        }
    }

    /// Whether it has this `TfLiteAllocationType`. It is false if the library cannot tell.
    pub fn has_allocation(&self, allocation: c_int) -> bool {
        // SAFETY: the tensor is live, and no build's `TfLiteTensor` is smaller than the fields.
        unsafe {
            if let Some(allocation_type) = self.api.TfLiteOpaqueTensorGetAllocationType {
                return allocation_type(self.handle) == allocation;
            }
            // The struct's layout is trusted only if two of its fields agree with what the API says.
            let fields = &*self.handle.cast::<TensorFields>();
            let told =
                ((self.api.TfLiteTensorData)(self.handle), (self.api.TfLiteTensorByteSize)(self.handle));
            (fields.data, fields.bytes) == told && fields.allocation_type == allocation
        }
    }

    pub fn byte_size(&self) -> usize {
        // SAFETY: the tensor is live.
        unsafe { (self.api.TfLiteTensorByteSize)(self.handle) }
    }

    /// Empty if the tensor has no memory yet.
    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the runtime owns that many bytes there, and touches them only during its own calls.
        unsafe {
            let data = (self.api.TfLiteTensorData)(self.handle);
            if data.is_null() { &mut [] } else { std::slice::from_raw_parts_mut(data, self.byte_size()) }
        }
    }
}
