import { find } from "./dom.js";

// A token in the address moves to this tab's storage, out of the history and of copied links.
const given = new URLSearchParams(location.search).get("token");
if (given) {
  sessionStorage.token = given;
  history.replaceState(null, "", location.pathname + location.hash);
}

export async function ask(path, parameters = {}, body = undefined) {
  const headers = { "Content-Type": "application/json" };
  if (sessionStorage.token) headers.Authorization = `Bearer ${sessionStorage.token}`;
  const request = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const response = await fetch(`${path}?${new URLSearchParams(parameters)}`, { headers, ...request });
  if (response.ok) return response.json();
  if (response.status === 401) find("#unlock").hidden = false;
  const problem = await response.json().catch(() => ({ detail: response.statusText }));
  throw new Error(problem.detail);
}

/** A handler that loads and then shows. It drops an answer that a later call has overtaken, and reports errors. */
export function action(load, show) {
  let latest = 0;
  return async (...inputs) => {
    const turn = ++latest;
    const problem = find("#problem");
    problem.hidden = true;
    try {
      const answer = await load(...inputs);
      if (turn === latest) show(answer);
    } catch (error) {
      if (turn === latest) Object.assign(problem, { textContent: error.message, hidden: false });
    }
  };
}
