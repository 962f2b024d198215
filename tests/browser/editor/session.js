/** A page in a context of its own, with an empty cache. With no token, nobody is signed in. */
export async function signedInPage(browser, token, options) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, ...options });
  if (token) await page.addInitScript((token) => location.host && localStorage.setItem("millrace.token", token), token);
  return page;
}
