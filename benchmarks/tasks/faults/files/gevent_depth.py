import connlib
import gevent


def _use():
    c = connlib.Conn()
    c.open()
    c.send(lambda: gevent.sleep(0.01))
    c.close()


gevent.joinall([gevent.spawn(_use) for _ in range(2)])
