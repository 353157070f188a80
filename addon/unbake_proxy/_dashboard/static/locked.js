// At the dashboard's own address, the cookie is sent only inside a secret folder. A browser that has been
// there knows its name, so a typed address or a link from an error page still gets in.
const home = localStorage.home ?? "/";
if (!location.pathname.startsWith(home)) location.replace(home + location.pathname.slice(1) + location.search);
