//! Samplers.

use ferrocl_runtime::Sampler;

use crate::prelude::*;

constructors!(
    fn clCreateSampler(context: Ref<Context>, normalized: cl_bool, addressing: u32, filter: u32) -> Result<Handle> {
        Ok(Sampler::new(context.get()?, [normalized, addressing, filter].map(u64::from), Vec::new())?.retain())
    }

    fn clCreateSamplerWithProperties(context: Ref<Context>, list: In<u64>) -> Result<Handle> {
        const DEFAULTS: [(u32, u32); 3] = [
            (CL_SAMPLER_NORMALIZED_COORDS, CL_TRUE),
            (CL_SAMPLER_ADDRESSING_MODE, CL_ADDRESS_CLAMP),
            (CL_SAMPLER_FILTER_MODE, CL_FILTER_NEAREST),
        ];
        let context = context.get()?;
        let list = Properties::read(list, &DEFAULTS.map(|(name, _)| name.into()), CL_INVALID_VALUE)?;
        let settings = DEFAULTS.map(|(name, default)| list.get(name).unwrap_or(default.into()));
        Ok(Sampler::new(context, settings, list.listed)?.retain())
    }
);

reference_counting!(Sampler, clRetainSampler, clReleaseSampler);

queries!(
    fn clGetSamplerInfo(sampler: Ref<Sampler>, name: u32) -> Result<Info> {
        let sampler = sampler.get()?;
        Ok(match name {
            CL_SAMPLER_REFERENCE_COUNT => sampler.references().into(),
            CL_SAMPLER_CONTEXT => (&sampler.context).into(),
            CL_SAMPLER_NORMALIZED_COORDS => sampler.is_normalized.into(),
            CL_SAMPLER_ADDRESSING_MODE => sampler.addressing.into(),
            CL_SAMPLER_FILTER_MODE => sampler.filter.into(),
            CL_SAMPLER_PROPERTIES => Info::words(&sampler.properties),
            _ => return Err(UNKNOWN_QUERY),
        })
    }
);
