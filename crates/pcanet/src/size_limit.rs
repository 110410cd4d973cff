use crate::error::{Error, FormatError};

const MAX_MODEL_BYTES: u64 = 16 << 30;

/// Rejects a model above the size limit, whether it is being fitted, saved or loaded.
pub fn check_model_size(byte_count: u64) -> Result<(), Error> {
    if byte_count > MAX_MODEL_BYTES {
        return Err(FormatError::TooLarge { byte_count, limit: MAX_MODEL_BYTES }.into());
    }
    Ok(())
}
