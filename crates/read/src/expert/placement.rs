//! Which expert each slot holds.

use anyhow::{Result, bail, ensure};
use ascq_base::{Error, say};

use super::file::limits::{MAX_GPUS, check_shape};
use super::file::{Content, Tensor};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Placement {
    /// The expert in each slot of each layer.
    pub layers: Vec<Vec<i64>>,
    /// How many slots each device has in each layer, if the file lists devices.
    pub slots_per_device: Option<Vec<Vec<usize>>>,
    /// How many experts the model has, if the file says.
    pub experts: Option<usize>,
}

impl Placement {
    pub fn trivial(layers: usize, slots: usize, experts: usize) -> Result<Self> {
        ensure!(slots >= experts, say!("expert.too_few_slots", slots, experts));
        let layer: Vec<i64> = (0..slots).map(|slot| (slot % experts) as i64).collect();
        Ok(Placement { layers: vec![layer; layers], slots_per_device: None, experts: Some(experts) })
    }

    pub fn from_content(content: &Content) -> Result<Option<Self>> {
        match (&content.map, &content.devices, &content.bare) {
            (Some(map), ..) => Self::from_map(map),
            (_, Some(devices), _) => Self::from_devices(devices),
            (.., Some(pattern)) if pattern.shape().len() == 3 => Self::from_pattern(pattern),
            (.., Some(map)) => Self::from_map(map),
            _ => return Ok(None),
        }
        .map(Some)
    }

    fn from_map(map: &Tensor) -> Result<Self> {
        ensure!(
            matches!(map.shape().len(), 1 | 2),
            say!("expert.placement_shape", shape = format!("{:?}", map.shape()))
        );
        let [_, layers, slots] = map.lengths();
        check_shape(layers, slots)?;
        let layer = |layer: usize| {
            let id = |(slot, id): (usize, f64)| {
                ensure!(id.fract() == 0.0, say!("expert.bad_id", layer, slot, id));
                Ok(id as i64)
            };
            map.row(0, layer).enumerate().map(id).collect()
        };
        Ok(Placement { layers: (0..layers).map(layer).collect::<Result<_>>()?, slots_per_device: None, experts: None })
    }

    fn from_devices(layers: &[Vec<Vec<i64>>]) -> Result<Self> {
        ensure!(!layers.is_empty(), say!("expert.no_layer"));
        for (index, devices) in layers.iter().enumerate() {
            let (here, first) = (devices.len(), layers[0].len());
            ensure!(here == first, say!("expert.devices_differ", index, here, first));
            check_shape(layers.len(), devices.iter().map(Vec::len).sum())?;
        }
        Ok(Placement {
            layers: layers.iter().map(|devices| devices.concat()).collect(),
            slots_per_device: Some(layers.iter().map(|devices| devices.iter().map(Vec::len).collect()).collect()),
            experts: None,
        })
    }

    /// OmniPlacement stores no order of slots, so a device's experts get them in ascending order.
    fn from_pattern(pattern: &Tensor) -> Result<Self> {
        let [devices, layers, experts] = pattern.lengths();
        check_shape(layers, experts)?;
        ensure!(devices <= MAX_GPUS, Error::limit(say!("limit.devices", devices, max_gpus = MAX_GPUS)));
        let held = |device: usize, layer: usize| {
            let mut held = Vec::new();
            for (expert, mark) in (0..).zip(pattern.row(device, layer)) {
                match mark {
                    0.0 => {}
                    1.0 => held.push(expert),
                    _ => bail!(say!("expert.bad_mark", device, layer, expert, mark)),
                }
            }
            Ok(held)
        };
        let layer = |layer: usize| {
            let devices = (0..devices).map(|device| held(device, layer)).collect::<Result<Vec<_>>>()?;
            check_shape(layers, devices.iter().map(Vec::len).sum()).map(|()| devices)
        };
        let placement = Self::from_devices(&(0..layers).map(layer).collect::<Result<Vec<_>>>()?)?;
        Ok(Placement { experts: Some(experts), ..placement })
    }

    pub fn devices(&self) -> Option<usize> {
        self.slots_per_device.as_ref().map(|layers| layers[0].len())
    }

    /// One more than the highest id. An id beyond the number of slots cannot be an expert's, since each needs a slot.
    pub fn experts_held(&self) -> usize {
        let plausible =
            self.layers.iter().flat_map(|layer| layer.iter().filter(|&&id| (0..layer.len() as i64).contains(&id)));
        plausible.max().map_or(1, |&id| id as usize + 1)
    }

    /// The GPU of each slot of `layer`. `gpus` must divide the slots, unless the file lists devices.
    pub fn gpus_of_slots(&self, layer: usize, gpus: usize) -> Vec<usize> {
        let slots =
            |gpu: usize| self.slots_per_device.as_ref().map_or(self.layers[layer].len() / gpus, |all| all[layer][gpu]);
        (0..gpus).flat_map(|gpu| std::iter::repeat_n(gpu, slots(gpu))).collect()
    }
}
