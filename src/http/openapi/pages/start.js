// Starts Swagger UI on this server's document.

/** @type {(options: object) => void} */
const startSwaggerUi = Reflect.get(globalThis, "SwaggerUIBundle");

/** @param {string} id */
const reveal = (id) => document.getElementById(id)?.removeAttribute("hidden");

const dark = matchMedia("(prefers-color-scheme: dark)");
const followColourScheme = () => document.documentElement.classList.toggle("dark-mode", dark.matches);
dark.addEventListener("change", followColourScheme);
followColourScheme();

try {
  const spec = await (await fetch("../openapi.json")).json();
  // A proxy need not tell the server its prefix, but this page's own address has it.
  spec.servers = [{ url: new URL("..", location.href).href.slice(0, -1) }];
  // An empty requirement says that no key is needed.
  if (spec.security.every((/** @type {object} */ requirement) => Object.keys(requirement).length > 0))
    reveal("key-help");
  startSwaggerUi({ dom_id: "#swagger-ui", spec, deepLinking: true, tryItOutEnabled: true, validatorUrl: null });
} catch {
  reveal("failure");
}
