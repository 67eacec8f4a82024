// A new schedule starts in the browser's own time zone, if the server knows it.
const { timeZone } = Intl.DateTimeFormat().resolvedOptions();
const field = document.getElementById("id_time_zone");
if ([...field.list.options].some(({ value }) => value === timeZone)) field.value = timeZone;
