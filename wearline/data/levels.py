"""The RMS of each channel of a recording, as it was recorded. No setting of the features changes it."""

import numpy as np
import pandas as pd
import pyarrow as pa

from wearline import readers
from wearline.data.catalog.head import concat
from wearline.data.catalog.ledger import DataHead, FileSchema
from wearline.data.catalog.segments import Where
from wearline.data.readings import NUMBER
from wearline.data.recipe import recipe_id
from wearline.settings.fleet import FleetSettings
from wearline.store.migrations.readings import recover_rms

RMS = "rms."
"""The prefix of these columns among the stored readings. The channel's canonical name follows."""

_KEYS = pa.schema({"file_id": pa.int64(), "recipe": pa.int64()})


def load_levels(settings: FleetSettings, head: DataHead, where: Where) -> pd.DataFrame:
    """Give a column for each channel of a waveform fleet, by `file_id`; NaN where a recording lacks it."""
    channels = sorted({name for layout in head.state.layouts for name in FileSchema.loads(layout).columns})
    spelled = {readers.canonical(name): name for name in getattr(settings, "channels", ())}
    features = {channel: f"{NUMBER}{spelled.get(channel, channel)}.rms_db" for channel in channels}
    columns = [*_KEYS.names, *(RMS + channel for channel in channels), *features.values()]
    rows = concat([_KEYS.empty_table(), *head.scan("readings", columns, where)]).to_pandas()
    rows = rows.reindex(columns=columns).set_index("file_id")
    denoised = rows["recipe"] == recipe_id(settings.model_copy(update={"denoise": True}))
    levels = {
        channel: recover_rms(rows[RMS + channel], rows[feature], denoised) for channel, feature in features.items()
    }
    return pd.DataFrame(levels, index=rows.index, dtype=np.float64)
