//! Values into ONNX Runtime's memory, and out of it.

use std::ffi::c_int;
use std::ptr::{NonNull, null_mut};

use bytes::Bytes;
use ort::sys::{self, ONNXTensorElementDataType as DataType, ONNXType, OrtAllocator};

use super::call;
use crate::outcome::Fault;
use crate::tensor::{ElementType, Tensor, Value, element_count, packed};

/// The C API's numbers are ONNX's own up to float4, and in another order after it.
const DATA_TYPES: [(ElementType, DataType); 26] = {
    use DataType::*;
    use ElementType::*;
    [
        (F32, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT),
        (U8, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8),
        (I8, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT8),
        (U16, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT16),
        (I16, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT16),
        (I32, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32),
        (I64, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT64),
        (String, ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING),
        (Bool, ONNX_TENSOR_ELEMENT_DATA_TYPE_BOOL),
        (F16, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT16),
        (F64, ONNX_TENSOR_ELEMENT_DATA_TYPE_DOUBLE),
        (U32, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT32),
        (U64, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT64),
        (Complex64, ONNX_TENSOR_ELEMENT_DATA_TYPE_COMPLEX64),
        (Complex128, ONNX_TENSOR_ELEMENT_DATA_TYPE_COMPLEX128),
        (BF16, ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16),
        (F8E4M3Fn, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E4M3FN),
        (F8E4M3Fnuz, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E4M3FNUZ),
        (F8E5M2, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E5M2),
        (F8E5M2Fnuz, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E5M2FNUZ),
        (U4, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT4),
        (I4, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT4),
        (F4E2M1, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT4E2M1),
        (F8E8M0, ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT8E8M0),
        (U2, ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT2),
        (I2, ONNX_TENSOR_ELEMENT_DATA_TYPE_INT2),
    ]
};

pub fn element_type_of(code: i32) -> Result<ElementType, Fault> {
    let found = DATA_TYPES.iter().find(|(_, data_type)| *data_type as i32 == code);
    found
        .map(|(element_type, _)| *element_type)
        .ok_or_else(|| Fault::unsupported(format!("the element type {code} is unknown")))
}

/// A value that is released when dropped.
pub struct OrtValue(NonNull<sys::OrtValue>);

impl Drop for OrtValue {
    fn drop(&mut self) {
        // SAFETY: it is ours, and is released once.
        unsafe { (ort::api().ReleaseValue)(self.0.as_ptr()) }
    }
}

fn allocator() -> ort::Result<*mut OrtAllocator> {
    let mut allocator = null_mut();
    // SAFETY: it only fills in the pointer, to an allocator that is never released.
    unsafe { call!(GetAllocatorWithDefaultOptions(&mut allocator)) }.map(|()| allocator)
}

impl OrtValue {
    /// # Safety
    /// `pointer` must be null, or a value that nothing else releases.
    pub unsafe fn adopt(pointer: *mut sys::OrtValue) -> ort::Result<Self> {
        NonNull::new(pointer).map(Self).ok_or_else(|| ort::Error::new("the runtime gave no value"))
    }

    pub fn pointer(&self) -> *const sys::OrtValue {
        self.0.as_ptr()
    }

    pub fn from_items(items: &[Value]) -> Result<Self, Fault> {
        let nested = || Fault::unsupported("ONNX Runtime's sequences hold nothing but tensors");
        let item = |item: &Value| Self::from_tensor(item.as_tensor().ok_or_else(nested)?);
        let items = items.iter().map(item).collect::<Result<Vec<Self>, Fault>>()?;
        let (pointers, mut made) = (items.iter().map(Self::pointer).collect::<Vec<_>>(), null_mut());
        // SAFETY: the items own their memory, of which the sequence takes a share or a copy.
        unsafe {
            call!(CreateValue(pointers.as_ptr(), pointers.len(), ONNXType::ONNX_TYPE_SEQUENCE, &mut made))?;
            Ok(Self::adopt(made)?)
        }
    }

    pub fn from_tensor(tensor: &Tensor) -> Result<Self, Fault> {
        let element_type = tensor.element_type();
        let (_, data_type) = DATA_TYPES
            .into_iter()
            .find(|(listed, _)| *listed == element_type)
            .ok_or_else(|| Fault::unsupported(format!("ONNX Runtime has no {element_type}")))?;
        let (shape, mut made) =
            (tensor.shape().iter().map(|size| *size as i64).collect::<Vec<_>>(), null_mut());
        // SAFETY: the runtime makes each buffer for the type, shape or length of what is then copied into it.
        unsafe {
            call!(CreateTensorAsOrtValue(allocator()?, shape.as_ptr(), shape.len(), data_type, &mut made))?;
            let value = Self::adopt(made)?;
            for (index, string) in tensor.strings().into_iter().enumerate() {
                let mut buffer = null_mut();
                call!(GetResizedStringTensorElementBuffer(made, index, string.len(), &mut buffer))?;
                buffer.cast::<u8>().copy_from_nonoverlapping(string.as_ptr(), string.len());
            }
            if element_type != ElementType::String && tensor.element_count() > 0 {
                let data = packed::pack(tensor);
                value.data()?.copy_from_nonoverlapping(data.as_ptr(), data.len());
            }
            Ok(value)
        }
    }

    pub fn read(&self) -> Result<Value, Fault> {
        let (mut has_value, mut kind, mut count) = (0, ONNXType::ONNX_TYPE_UNKNOWN, 0);
        // SAFETY: these only read a live value, and each item that they hand over is ours.
        unsafe {
            call!(HasValue(self.pointer(), &mut has_value))?;
            if has_value == 0 {
                return Ok(Value::Optional(None));
            }
            call!(GetValueType(self.pointer(), &mut kind))?;
            match kind {
                ONNXType::ONNX_TYPE_TENSOR => self.read_tensor().map(Value::Tensor),
                ONNXType::ONNX_TYPE_SEQUENCE => {
                    call!(GetValueCount(self.pointer(), &mut count))?;
                    let item = |index: usize| {
                        let mut item = null_mut();
                        call!(GetValue(self.pointer(), index as c_int, allocator()?, &mut item))?;
                        Self::adopt(item)?.read()
                    };
                    (0..count).map(item).collect::<Result<_, _>>().map(Value::Sequence)
                }
                _ => Err(Fault::unsupported(format!("an output of the kind {kind:?} cannot be read"))),
            }
        }
    }

    fn read_tensor(&self) -> Result<Tensor, Fault> {
        let (code, shape) = self.layout()?;
        let (element_type, count) = (element_type_of(code)?, element_count(&shape).unwrap_or_default());
        let tensor = match packed::size(element_type, count) {
            None => {
                let strings =
                    (0..count).map(|index| self.read_string(index)).collect::<ort::Result<Vec<_>>>()?;
                Tensor::new_strings(shape, &strings)
            }
            Some(0) => packed::unpack(element_type, shape, Bytes::new()),
            Some(size) => {
                // SAFETY: outputs that no one has bound are in the CPU's memory, and this is their size.
                let data = unsafe { std::slice::from_raw_parts(self.data()?, size) };
                packed::unpack(element_type, shape, Bytes::copy_from_slice(data))
            }
        };
        tensor.map_err(Fault::from_error)
    }

    /// The element type comes as a number, since a newer library may give one that the enum lacks.
    fn layout(&self) -> ort::Result<(i32, Vec<usize>)> {
        let (mut info, mut code, mut rank) = (null_mut(), 0i32, 0);
        // SAFETY: the enum is an `i32`, the dimensions have room, and `info` is released after its last use.
        unsafe {
            call!(GetTensorTypeAndShape(self.pointer(), &mut info))?;
            let layout = call!(GetTensorElementType(info, (&raw mut code).cast()))
                .and_then(|()| call!(GetDimensionsCount(info, &mut rank)))
                .and_then(|()| {
                    let mut shape = vec![0; rank];
                    call!(GetDimensions(info, shape.as_mut_ptr(), rank))?;
                    Ok((code, shape.into_iter().map(|size| size as usize).collect()))
                });
            (ort::api().ReleaseTensorTypeAndShapeInfo)(info);
            layout
        }
    }

    fn read_string(&self, index: usize) -> ort::Result<Vec<u8>> {
        let mut length = 0;
        // SAFETY: the buffer has the length that the runtime asks for.
        unsafe {
            call!(GetStringTensorElementLength(self.pointer(), index, &mut length))?;
            let mut string = vec![0u8; length];
            call!(GetStringTensorElement(self.pointer(), length, index, string.as_mut_ptr().cast()))?;
            Ok(string)
        }
    }

    fn data(&self) -> ort::Result<*mut u8> {
        let mut data = null_mut();
        // SAFETY: it only fills in the pointer.
        unsafe { call!(GetTensorMutableData(self.0.as_ptr(), &mut data)) }?;
        if data.is_null() { Err(ort::Error::new("a tensor has no data")) } else { Ok(data.cast()) }
    }
}
