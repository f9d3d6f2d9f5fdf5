"""Named sets of features, as names and glob patterns."""

import re
from collections.abc import Iterable
from itertools import product

CORE = frozenset(
    {
        "call_count__total",
        "call_count__outgoing__total",
        "call_count__missed__total",
        "call_count__night__total",
        "call_count__daily_mean",
        "call_duration__total",
        "call_duration__mean",
        "call_contacts__distinct",
        "call_contacts__entropy",
        "call_gap__median",
        "text_count__total",
        "text_contacts__distinct",
        "text_contacts__entropy",
        "text_gap__median",
        "unlock_count__total",
        "screen_time__total",
        "distance__total",
    }
)
"""Columns of every full feature table, even where nobody logged their stream."""

_ATTRIBUTES = (
    "{danceability,energy,loudness,speechiness,acousticness,instrumentalness,liveness,valence,"
    "tempo,popularity}"
)

_STACHL = """
    call_count{,__outgoing,__incoming,__missed}__daily_{mean,sd,max}
    call_count{,__outgoing,__incoming,__missed}__night__daily_mean
    ring_count__daily_{mean,max}
    ring_count__night__daily_mean
    call_duration__{outgoing,incoming}__{mean,night__mean,daily_sd}
    ring_duration__{qn,daily_qn}
    text_length{,__incoming,__outgoing}__daily_{mean,sd}
    interaction_contacts{,__weekday,__weekend}__daily_distinct_mean
    call_contacts{,__outgoing,__incoming,__missed}__daily_distinct_mean
    text_contacts{,__incoming,__outgoing}__daily_distinct_mean
    call_contacts__{outgoing,incoming,missed}__entropy
    ring_contacts__entropy
    text_contacts__{incoming,outgoing}__entropy
    {call_in_out,text_in_out,call_text,call_week}_similarity__jaccard
    {call,text}_response__{rate,daily_mean}
    callback_time__mean
    call_count{,__incoming,__outgoing,__missed}{,__weekday,__weekend}__irregularity
    ring_count{,__weekday,__weekend}__irregularity
    call_count__{outgoing,incoming}__acf*
    ring_count__acf*
    app_count__{cat,app}.*__daily_mean
    app_duration{,__cat.*,__app.*}__huber
    app_duration__cat.*__night__huber
    app_duration{,__cat.*,__app.*}__qn
    app_variety{,__cat.*}{,__weekday,__weekend}__daily_distinct_mean
    app_variety{,__cat.*}__entropy
    app_time{,__cat.*}__entropy
    app_count{,__cat.*}__irregularity
    app_{day_night,week}_similarity__jaccard
    media_count__{photo,video}__daily_{mean,sd}
    music_plays{,__described,__undescribed}__total
    music_songs{,__described,__undescribed}__distinct
    music_plays__daily_{mean,sd}
    music_plays__{weekday,weekend}__daily_mean
    music_{songs,albums,artists}__daily_distinct_{mean,sd}
    music_songs__daily_distinct_max
    music_time__daily_{mean,sd}
    music_time__{weekday,weekend}__daily_mean
    music_ATTRIBUTE{,__weekday,__weekend}__{mean,sd}
    music_ATTRIBUTE__{skew,kurtosis,min,max}
    music_{major,explicit}{,__weekday,__weekend}__rate
    music_key__*{,__weekday,__weekend}__share
    music_{plays,time}__fav?__daily_mean
    music_ATTRIBUTE__fav?__mean
    displacement{,__day,__night,__weekday,__weekend,__saturday}__sd
    distance{,__weekday,__weekend}__daily_huber
    gyration__value
    nightly_gyration__huber
    daily_gyration{,__weekday,__weekend}__{huber,qn}
    extent__value
    daily_extent{,__weekday,__weekend}__huber
    home_distance__max
    daily_home_range{,__weekday,__weekend}__huber
    home_share__value
    home_time__daily_huber
    home_stay{,__weekday,__weekend}__huber
    home_visits{,__weekday,__weekend}__daily_{huber,sd}
    places{,__weekday,__weekend}__daily_distinct_mean
    places__entropy
    {leave,return}_home{,__weekday,__weekend}__{mean,sd}
    wake_to_leave_home{,__weekday,__weekend}__{mean,sd}
    {first_move,wake_to_move}__{mean,sd}
    elevation{,__weekday,__weekend}__{mean,max}
    elevation_change{,__weekday,__weekend,__up,__down}__daily_mean
    elevation_change__daily_sd
    {first,last}_use{,__weekday,__weekend}__{huber,qn}
    use_count__{day,night}__daily_mean
    use_count__irregularity
    use_gap__sd
    after_midnight{,__sun_to_thu,__friday,__saturday,__sunday}__mean
    downtime{,__sun_to_thu,__fri_and_sat}__{mean,sd}
    {screen_off,unlock,check}_count__daily_mean
    unlock_count__irregularity
    screen_time__daily_mean
    system_count__{flight_on,shutdown}__daily_mean
    {plug,unplug}_level__mean
    bluetooth_connections__daily_mean
    bluetooth_devices__daily_distinct_mean
    wifi_connections__daily_mean
    wifi_duration__mean
    wifi_time{,__weekday,__weekend}__daily_mean
"""

_MONSTED = """
    {call,text,interaction}_count__total
    {call,text}_count__outgoing__share
    call_count__night__share
    {call,text,interaction}_gap__{median,sd}
    {call,text,interaction}_contacts__{distinct,entropy,per_event}
    call_duration__{median,sd}
    {call,text}_response__rate
    text_latency__median
    interaction_count__{incoming,outgoing}__ar*
    early_contacts__distinct
    friends__value
    thinned_distance__daily_{median,sd}
    daily_circle__{median,sd}
    places__{distinct,entropy}
    home_share__value
    proximity_time__rate
    proximity_{contacts,hours}__entropy
    proximity_count__ar*
"""


def matcher(patterns: Iterable[str]) -> re.Pattern[str]:
    """Compile a set's patterns. In a set, `*` stays within one part of a name."""
    part = "(?:(?!__).)*"
    return re.compile(
        "|".join(re.escape(p).replace(r"\*", part).replace(r"\?", ".") + "$" for p in patterns)
    )


def expand(text: str) -> list[str]:
    """Split text into patterns, and multiply out their braces: `a{b,c}` is `ab` and `ac`."""
    patterns: list[str] = []
    for word in text.replace("ATTRIBUTE", _ATTRIBUTES).split():
        choices = (part.split(",") for part in re.split("[{}]", word))
        patterns.extend(map("".join, product(*choices)))
    return patterns


SETS = {"stachl2020": expand(_STACHL), "monsted2018": expand(_MONSTED)}
