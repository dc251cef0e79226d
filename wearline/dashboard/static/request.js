// Requests to the dashboard, whose failures say what went wrong and what to do.

const UNREACHABLE = "The dashboard cannot be reached. Check the network, and that it is running.";
const PATIENCE_MS = 60000;

export async function request(address, options = {}) {
  let response, body;
  try {
    response = await fetch(address, { signal: AbortSignal.timeout(PATIENCE_MS), ...options });
    body = await response.text();
  } catch {
    throw new Error(options.method ? `${UNREACHABLE} Then look whether this was done before you try again.` : UNREACHABLE);
  }
  const isJson = response.headers.get("Content-Type")?.startsWith("application/json");
  const answer = isJson ? JSON.parse(body) : new DOMParser().parseFromString(body, "text/html");
  if (response.ok) return answer;
  const explained = isJson ? answer.error : answer.querySelector("#cause")?.textContent;
  const message = explained || `The dashboard, or a proxy before it, answered with status ${response.status}. Look at its log.`;
  throw Object.assign(new Error(message), { confirm: answer.confirm });
}
