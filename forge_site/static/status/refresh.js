// A worker that stops, or a balance that falls, logs no event that could be pushed.
import { refresh } from "../forge/regions.js";

setInterval(refresh, 15_000);
