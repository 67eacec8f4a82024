import lxml.html

from studio import runs
from studio.engine.worker import work


def read(client, address, **query):
    response = client.get(address, query)
    assert response.status_code == 200
    return parsed(response)


def parsed(response):
    return lxml.html.fromstring(response.content.decode())


def words(page, xpath):
    return [" ".join(found.text_content().split()) for found in page.xpath(xpath)]


def region(page, name):
    return words(page, f"//*[@id='{name}']")[0]


def address(run):
    return f"/studio/runs/{run.id}/"


def finish(run):
    work(runs.claim(run.id))
