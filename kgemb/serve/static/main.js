import { action, ask } from "./api.js";
import { entityLink, find, html } from "./dom.js";
import { showEntity } from "./entity.js";
import { linkText } from "./linking.js";

const [text, typed, suggestions] = ["#link textarea", "#search input", "#suggestions"].map(find);

const showStore = action(
  () => Promise.all([ask("info"), ask("search", { k: 12 })]),
  ([info, popular]) => {
    find("#store").textContent = `${info.name} · ${info.entities.toLocaleString("en")} entities`;
    find("#popular").replaceChildren(...popular.map(({ id, name }) => entityLink(id, name, { class: "chip" })));
  },
);

const suggest = action(
  (q) => (q.trim() ? ask("search", { q, k: 8 }) : []),
  (entities) => {
    const line = ({ id, name, types }) => entityLink(id, [name, " ", html("small", {}, types[0])]);
    suggestions.replaceChildren(...entities.map(line));
  },
);

function route() {
  // Not URLSearchParams, which would read the "+" of a typed "C++" as a space.
  const id = location.hash.match(/^#entity=(.+)/)?.[1];
  find("#linking").hidden = Boolean(id);
  find("#entity").hidden = !id;
  typed.value = "";
  suggest("");
  scrollTo(0, 0);
  if (id) showEntity(decodeURIComponent(id));
}

function onSubmit(selector, handle) {
  find(selector).addEventListener("submit", (event) => {
    event.preventDefault();
    handle();
  });
}

onSubmit("#link", () => linkText(text.value));
onSubmit("#search", () => suggest(typed.value).then(() => suggestions.firstChild?.click()));
onSubmit("#unlock", () => {
  sessionStorage.token = find("#unlock input").value.trim();
  location.reload();
});
text.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) linkText(text.value);
});
typed.addEventListener("input", () => suggest(typed.value));
addEventListener("hashchange", route);
showStore();
route();
